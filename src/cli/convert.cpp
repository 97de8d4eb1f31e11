#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"
#include "service/package.h"
#include "session/stock_release.h"

namespace ptec {
namespace {

constexpr std::string_view kPackage = "aot";

std::string counted(int64_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void printRefusals(std::string_view title, const std::vector<LeftOut>& groups, Host& host) {
  constexpr size_t kMaxReasons = 8;
  for (size_t i = 0; i < std::min(groups.size(), kMaxReasons); ++i)
    print(host, "  {:9}  {} x {}: {}", i == 0 ? title : "", groups[i].count, groups[i].op, groups[i].reason);
  if (groups.size() > kMaxReasons) print(host, "  {:9}  and {} more kinds", "", groups.size() - kMaxReasons);
}

void printDelegation(const Conversion& conversion, Targets targets, Host& host) {
  auto countFor = [&](std::string_view id) {
    return std::ranges::count(conversion.assignments, id, &Assignment::target);
  };
  int64_t total = std::ssize(conversion.assignments), delegated = total - countFor("");
  if (total == 0) return;
  std::string shares = join(
      targets, ", ", [&](const Target* target) { return format("{} to {}", countFor(target->id()), target->id()); });
  print(host, "  delegated  {} of {} ({}%){}", delegated, counted(total, "operator"), 100 * delegated / total,
        targets.size() > 1 ? ": " + shares : "");
  printRefusals("passed on", passedOn(conversion), host);
  printRefusals("left out", leftOut(conversion), host);
}

/// The `--BACKEND-NAME` options, which only that backend takes.
CompileOptions settingsOf(std::string_view backend, const Arguments& arguments) {
  CompileOptions settings;
  for (const auto& [option, value] : arguments.options()) {
    for (std::string_view owner : {"nnapi", "cuda", "aot"}) {
      std::string prefix = format("--{}-", owner);
      if (!option.starts_with(prefix)) continue;
      require(owner == backend, Code::Usage, "only --backend {} takes {}", owner, option);
      settings.emplace_back(option.substr(prefix.size()), value);
    }
  }
  return settings;
}

/// A call folder, or a folder of them.
std::vector<Sample> readSamples(const std::string& folder, Host& host) {
  require(host.entryAt(folder) == Host::Entry::Folder, Code::Io, "the calibration folder {} does not exist", folder);
  std::vector<Sample> samples{readNumbered(folder, "input", host)};
  if (!samples[0].empty()) return samples;
  samples.clear();
  std::vector<std::string> names = host.list(folder);
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); });
  for (const std::string& name : names) {
    std::string path = format("{}/{}", folder, name);
    if (host.entryAt(path + "/input_0.npy") == Host::Entry::File) samples.push_back(readNumbered(path, "input", host));
  }
  require(!samples.empty(), Code::Input, "the calibration folder {} holds no input_0.npy, and no folder that does",
          folder);
  return samples;
}

void readCalibration(const Model& model, const Arguments& arguments, Host& host, ConvertOptions& options) {
  for (const std::string& given : arguments.all("--calibration")) {
    auto method = std::ranges::find_if(model, [&](const Method& m) { return given.starts_with(m.name + '='); });
    bool isNamed = method != model.end();
    require(isNamed || model.size() == 1, Code::Usage, "with several methods, write --calibration METHOD=DIR");
    std::vector<Sample> samples = readSamples(isNamed ? given.substr(method->name.size() + 1) : given, host);
    std::ranges::move(samples, std::back_inserter(options.calibration[(isNamed ? *method : model[0]).name]));
  }
}

ConvertOptions optionsFrom(std::string_view backend, const Arguments& arguments, Host& host) {
  ConvertOptions options;
  CompileOptions settings = settingsOf(backend, arguments);
  if (backend == kPackage) {
    for (std::string_view option : {"--external-weights", "--require-stock"})
      require(!arguments.has(option), Code::Usage, "--backend aot writes no .pte, so it takes no {}", option);
    options.targets = packageTargets();
  } else {
    options.useBackend(backend, settings);
  }
  options.requireStock = arguments.has("--require-stock");
  options.quantization = quantizationNamed(arguments.text("--quantize", quantizationNames()[0]));
  options.quantizationExcludes = arguments.all("--quantize-exclude");
  require(options.quantization == Quantization::Int8 || !arguments.has("--calibration"), Code::Usage,
          "only --quantize int8 uses --calibration");
  options.passManager = passManagerFor(arguments, host);
  return options;
}

PackageNames packageNames(const Arguments& arguments) {
  PackageNames usual;
  return {arguments.text("--aot-name", usual.model), arguments.text("--aot-backend-id", usual.backend)};
}

Conversion makePackage(Model& model, Sink& sink, const ConvertOptions& options, const Arguments& arguments,
                       Host& host) {
  if (!arguments.has("--aot-compiled")) {
    return writePackage(model, sink, options, packageNames(arguments), host,
                        {arguments.text("--aot-compiler", ""), arguments.all("--aot-flag")});
  }
  for (std::string_view option : {"--aot-compiler", "--aot-flag", "--quantize"})
    require(!arguments.has(option), Code::Usage, "--aot-compiled compiles nothing, so it takes no {}", option);
  return {{repackage(model, arguments.required("--aot-compiled"), sink, packageNames(arguments), host)}};
}

void printPlan(const Conversion& conversion, Targets targets, Host& host) {
  print(host, "  runs       {} and {}", counted(conversion.delegateCalls, "delegate call"),
        counted(conversion.kernelCalls, "kernel call"));
  print(host, "  memory     {} planned, for at most {} in use at once",
        formatBytes(conversion.arenaBytes + conversion.stateBytes),
        formatBytes(conversion.liveBytes + conversion.stateBytes));
  printDelegation(conversion, targets, host);
  for (const QuantizationLoss& loss : conversion.losses)
    print(host, "  accuracy   {}{}", conversion.losses.size() > 1 ? loss.method + ": " : "", loss.summary());
}

void runConvert(const Arguments& arguments, Host& host) {
  double start = host.seconds();
  std::string path = arguments.required("-o"), weightsPath = arguments.text("--external-weights", "");
  std::string backend = arguments.text("--backend", backendNames()[0]);
  ConvertOptions options = optionsFrom(backend, arguments, host);

  std::vector<ModelFile> files;
  for (const std::string& operand : arguments.operands()) files.push_back(openModel(operand, arguments, host));
  Model model = loadModel(files, arguments);
  readCalibration(model, arguments, host, options);
  options.takeExamples(files, model);
  std::unique_ptr<OutputFile> program = host.create(path),
                              weights = weightsPath.empty() ? nullptr : host.create(weightsPath);
  options.externalWeights = weights.get();
  Conversion conversion =
      backend == kPackage ? makePackage(model, *program, options, arguments, host) : convert(model, *program, options);
  program->finish();
  if (weights) weights->commit();
  program->commit();

  print(host, "Wrote {} ({}) in {:.0f} ms", path, formatBytes(conversion.programBytes),
        1000 * (host.seconds() - start));
  if (weights) print(host, "  weights    {} ({})", weightsPath, formatBytes(conversion.externalBytes));
  if (!arguments.has("--aot-compiled")) printPlan(conversion, options.targets, host);
  if (backend == kPackage) {
    return print(host, "  runtime    NativeRT or AOTInductor's loader, asked for {}",
                 packageNames(arguments).ofDelegate());
  }
  if (!conversion.ownOperators.empty())
    return print(host, "  runtime    needs ptec's runtime, for {}", join(conversion.ownOperators));
  print(host, "  runtime    ptec or stock {}", oldestStockRelease(conversion.kernels, conversion.delegates).describe());
}

constexpr Option kConvertOptions[] = {
    {"-o", "FILE", "the .pte to write, or with --backend aot the .pt2"},
    {"--backend", "NAME", "xnnpack (default), portable, nnapi, cuda or aot"},
    {"--quantize", "MODE", "int8 (needs --calibration), int8-dynamic, int4 or fp16"},
    {"--calibration", "DIR", "a call folder with typical inputs, or a folder of them", true},
    {"--quantize-exclude", "MODULE", "keep the layers under this module path in float32", true},
    kMaxDimOption,
    kExampleOption,
    kMoreExamplesOption,
    {"--external-weights", "FILE", "put the weights in this .ptd instead of the program"},
    {"--require-stock", "", "refuse a model that the stock ExecuTorch runtime could not run"},
    {"--nnapi-feature-level", "N", "what the device has, from 1 to 8 (default 3, as in Android 10)"},
    {"--nnapi-preference", "NAME", "low-power, fast-single-answer or sustained-speed (default)"},
    {"--nnapi-relax-fp16", "", "let NNAPI compute float32 as float16"},
    {"--nnapi-layout", "[NAME=]ORDER", "hand NNAPI this input or output, or all, as nhwc or nchw", true},
    {"--nnapi-output-shape", "[NAME=]SIZES", "refuse unless the output has this shape; 0 is any size", true},
    {"--cuda-arch", "LIST", "compile now for these GPUs, such as sm_80,sm_90, instead of at load", true},
    {"--cuda-precision", "NAME", "of products and convolutions: fp32 (default), tf32 or fp16"},
    {"--aot-name", "NAME", "the model's name in the archive (default: model)"},
    {"--aot-backend-id", "ID", "the compiled program is called NAME-ID (default: aoti)"},
    {"--aot-compiler", "PROGRAM", "the C++ compiler (default: $CXX, or else c++)"},
    {"--aot-flag", "FLAG", "pass this to the compiler, such as -march=native", true},
    {"--aot-compiled", "PATH", "package this archive or folder from PyTorch's AOTInductor instead of compiling"},
    kDumpOption,
    kTimingOption,
};

}  // namespace

Command convertCommand() {
  return {"convert", "[METHOD=]MODEL...", "Convert .pt2 archives to a .pte program", kConvertOptions, runConvert};
}

}  // namespace ptec
