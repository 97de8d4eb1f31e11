#include "api/verify.h"

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"

namespace ptec {
namespace {

std::optional<double> numberOption(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::nullopt;
  double number = 0;
  require(parseNumber(arguments.required(option), number) && number >= 0, Code::Usage,
          "{} takes a number that is not negative", option);
  return number;
}

std::string describe(const Difference& difference) {
  if (!difference.problem.empty()) return difference.problem;
  return difference.largest == 0 ? "exact"
                                 : format("largest error {:.2e} ({:.1e} of its range), {:.1f} dB", difference.largest,
                                          difference.share, difference.snr);
}

void printReport(const Verification& verification, Host& host) {
  for (const Verification::Output& output : verification.outputs) {
    print(host, "{:8} call {} {}: {}, against {}", output.matches ? "ok" : "MISMATCH", output.call, output.name,
          describe(output.difference), output.hasExpected ? "the expected answer" : "the original graph");
  }
  if (!verification.worstLayers.empty())
    print(host, "The noisiest layers, which --quantize-exclude can keep in float32:");
  for (const Verification::Layer& layer : verification.worstLayers)
    print(host, "  {:5.1f} dB  {}", layer.difference.snr, layer.loc ? toString(*layer.loc) : "");
}

[[noreturn]] void failWithCause(const Verification& verification) {
  auto wrong = std::ranges::count(verification.outputs, false, &Verification::Output::matches);
  Error error(Code::Mismatch, format("{} of {} outputs do not match", wrong, verification.outputs.size()));
  if (const auto& layer = verification.firstDivergence) {
    error.notes.push_back(format("The first node that diverges is `{}`, {}: {}.", layer->loc->node, *layer->loc,
                                 describe(layer->difference)));
    if (layer->isDelegated)
      error.notes.emplace_back(
          "It ends a delegate call, so the cause may be earlier in that call; --backend portable shows every node.");
  } else if (verification.isQuantized) {
    error.notes.emplace_back(
        "Quantization costs more than --min-snr allows; calibrate on more typical inputs, or exclude the noisiest "
        "layers.");
  } else {
    error.notes.emplace_back(
        "No node that the two share diverges, so check that the program and the expected answers come from this "
        "model.");
  }
  throw error;
}

void runVerify(const Arguments& arguments, Host& host) {
  VerifyOptions options{numberOption(arguments, "--tolerance")};
  options.minSnr = numberOption(arguments, "--min-snr").value_or(options.minSnr);
  ModelFile file = openModel(arguments.operands()[0], arguments, host);
  Model model = loadModel(std::array{file}, arguments);
  Session session = loadSession(arguments.operands()[1], arguments, host);
  std::string name = file.method.empty() ? chosenMethod(session, arguments) : file.method;
  auto named = std::ranges::find(model, name, &Method::name);
  Method& method = named != model.end() ? *named : model[0];
  method.name = name;

  std::vector<VerifyCall> calls;
  for (CallInputs& call : readCalls(session.signature(name), arguments, host)) {
    calls.push_back({std::move(call.tensors),
                     call.folder.empty() ? std::vector<OwnedTensor>() : readNumbered(call.folder, "expected", host)});
  }
  if (calls.empty()) calls.push_back({exampleInputs(file.source)});
  if (calls[0].inputs.empty() && !session.signature(name).inputs.empty() && !arguments.has(kCallOption.name))
    calls.clear();

  Verification verification = verify(method, programIn(host.open(arguments.operands()[1])), session, calls, options);
  arguments.has("--json") ? print(host, "{}", verification.toJson()) : printReport(verification, host);
  if (!verification.passed()) failWithCause(verification);
}

constexpr Option kOptions[] = {
    {"--call", "DIR", "a folder of input_0.npy, ... and perhaps expected_0.npy, ... (default: the archive's example)",
     true},
    kInputOption,
    kMethodOption,
    {"--tolerance", "SHARE", "the largest error, as a share of an output's range (default: 1e-4 for float32)"},
    {"--min-snr", "DB", "what a quantized program must reach instead (default: 10)"},
    {"--json", "", "print JSON"},
    kThreadsOption,
    kDataOption,
    kNativeCodeOption,
};

}  // namespace

Command verifyCommand() {
  return {"verify", "MODEL PROGRAM", "Compare a program's answers with its model's", kOptions, runVerify};
}

}  // namespace ptec
