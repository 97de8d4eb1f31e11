// The option table. The command line takes its flags and help from these rows, and JavaScript its options and types.
// Those of loading and running are in session/run_requests.cpp, those of generating in
// llm/generation/generation_options.cpp, and a backend's in its target/definition.cpp.
//
// To add an option, add a row. Its `field` is the address of what it sets, or a setter, and that type decides what
// callers may give (see options/option.h). Then run tools/write-options, for JavaScript and Python.
#include "service/option_table.h"

namespace ptec {

Options optionsOf(ModelRequest& request) {
  auto limitOn = [&request](DimLimit::End end) {
    return OptionField::byName<int32_t>(
        [&request, end](const std::string& dim, int32_t size) { request.dimLimits.push_back({dim, size, end}); });
  };
  return {
      {.name = "max-dim",
       .field = limitOn(DimLimit::End::Max),
       .placeholder = "N",
       .min = 1,
       .help = "the maximum of a dynamic dim, named as INPUT:DIM, or of all that have none"},
      {.name = "min-dim",
       .field = limitOn(DimLimit::End::Min),
       .placeholder = "N",
       .help = "the minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1"},
  };
}

Options optionsOf(LoweringRequest& request) {
  Options own{
      {.name = "backend",
       .field = &request.backend.name,
       .placeholder = "NAME",
       .suggestions = request.backend.offeredNames(),
       .help = "what runs the operators (default: xnnpack)"},
      {.name = "require-stock",
       .field = &request.options.requireStock,
       .help = "refuse a model that the stock ExecuTorch runtime could not run"},
      {.name = "max-context",
       .field = &request.maxContext,
       .placeholder = "N",
       .min = 2,
       .max = 1 << 20,
       .help = "the most tokens that a language model's conversation can hold (default: 2048)"},
  };
  return joined({own, optionsOf(request.model), request.backend.backendOptions()});
}

Options optionsOf(ConvertRequest& request) {
  ConvertOptions& options = request.options;
  auto setQuantization = [&options](const std::string& mode) { options.quantization = quantizationNamed(mode); };
  Options own{
      {.name = "quantize",
       .field = OptionField::one<std::string>(setQuantization),
       .placeholder = "MODE",
       .suggestions = {quantizationNames().begin(), quantizationNames().end()},
       .help = "make the weights narrow (int8 needs --calibration)"},
      {.name = "quantize-exclude",
       .field = &options.quantizationExcludes,
       .placeholder = "MODULE",
       .help = "keep the layers under this module path in float32"},
  };
  return joined({own, optionsOf(static_cast<LoweringRequest&>(request))});
}

Options optionsOf(VerifyRequest& request) {
  VerifyOptions& options = request.options;
  Options own{
      {.name = "method",
       .field = &request.method,
       .placeholder = "NAME",
       .help = "the method to run (default: forward on given inputs, and all on their examples)"},
      {.name = "tolerance",
       .field = &options.tolerance,
       .placeholder = "SHARE",
       .help = "the largest error, as a share of an output's range (default: 1e-4 for float32)"},
      {.name = "min-snr",
       .field = &options.minSnr,
       .placeholder = "DB",
       .help = "the signal to noise that a quantized program must reach instead (default: 15 to 40 dB, by its mode)"},
      {.name = "min-agreement",
       .field = &options.minAgreement,
       .placeholder = "SHARE",
       .max = 1,
       .help = "how much of an integer output must be equal (default: 1, less if quantized)"},
  };
  return joined({own, optionsOf(request.model), optionsOf(request.load)});
}

}  // namespace ptec
