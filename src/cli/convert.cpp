#include "api/convert.h"

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"

namespace ptec {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void printDelegation(const Conversion& conversion, Host& host) {
  constexpr size_t kMaxReasons = 8;
  int64_t total = std::ssize(conversion.assignments),
          delegated = total - std::ranges::count(conversion.assignments, "", &Assignment::target);
  if (total == 0) return;
  print(host, "  delegated  {} of {} ({}%)", delegated, counted(total, "operator"), 100 * delegated / total);
  std::vector<LeftOut> groups = leftOut(conversion);
  for (size_t i = 0; i < std::min(groups.size(), kMaxReasons); ++i) {
    print(host, "  {:9}  {} x {}: {}", i == 0 ? "left out" : "", groups[i].count, groups[i].op, groups[i].reason);
  }
  if (groups.size() > kMaxReasons) print(host, "  {:9}  and {} more kinds", "", groups.size() - kMaxReasons);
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

void runConvert(const Arguments& arguments, Host& host) {
  double start = host.seconds();
  std::string path = arguments.required("-o"), weightsPath = arguments.text("--external-weights", "");
  require(path != weightsPath, Code::Usage, "the program and its external weights need different files");
  ConvertOptions options;
  options.targets = targetsOf(arguments.text("--backend", backendNames()[0]));
  options.requireStock = arguments.has("--require-stock");
  options.quantization = quantizationNamed(arguments.text("--quantize", quantizationNames()[0]));
  options.quantizationExcludes = arguments.all("--quantize-exclude");
  require(options.quantization == Quantization::Int8 || !arguments.has("--calibration"), Code::Usage,
          "only --quantize int8 uses --calibration");
  options.passManager = passManagerFor(arguments, host);

  std::vector<ModelFile> files;
  for (const std::string& operand : arguments.operands()) {
    const std::string& source = files.emplace_back(openModel(operand, arguments, host)).source->name();
    require(source != path && source != weightsPath, Code::Usage,
            "writing {} would replace the model; name another output", source);
  }
  Model model = loadModel(files, arguments);
  readCalibration(model, arguments, host, options);
  std::unique_ptr<OutputFile> program = host.create(path),
                              weights = weightsPath.empty() ? nullptr : host.create(weightsPath);
  options.externalWeights = weights.get();
  Conversion conversion = convert(model, *program, options);
  if (weights) weights->commit();
  program->commit();

  print(host, "Wrote {} ({}) in {:.0f} ms", path, formatBytes(conversion.programBytes),
        1000 * (host.seconds() - start));
  if (weights) print(host, "  weights    {} ({})", weightsPath, formatBytes(conversion.externalBytes));
  print(host, "  runs       {} and {}", counted(conversion.delegateCalls, "delegate call"),
        counted(conversion.kernelCalls, "kernel call"));
  print(host, "  memory     {} planned, for at most {} in use at once",
        formatBytes(conversion.arenaBytes + conversion.stateBytes),
        formatBytes(conversion.liveBytes + conversion.stateBytes));
  printDelegation(conversion, host);
  print(host, "  runtime    {}",
        conversion.ownOperators.empty() ? "ptec or stock ExecuTorch"
                                        : format("needs ptec's runtime, for {}", join(conversion.ownOperators)));
}

constexpr Option kOptions[] = {
    {"-o", "FILE", "the .pte to write"},
    {"--backend", "NAME", "xnnpack (default) or portable"},
    {"--quantize", "MODE", "int8 (needs --calibration), int8-dynamic, int4 or fp16"},
    {"--calibration", "DIR", "a call folder with typical inputs, or a folder of them", true},
    {"--quantize-exclude", "MODULE", "keep the layers under this module path in float32", true},
    kMaxDimOption,
    kExampleOption,
    kMoreExamplesOption,
    {"--external-weights", "FILE", "put the weights in this .ptd instead of the program"},
    {"--require-stock", "", "refuse a model that the stock ExecuTorch runtime could not run"},
    kDumpOption,
    kTimingOption,
};

}  // namespace

Command convertCommand() {
  return {"convert", "[METHOD=]MODEL...", "Convert .pt2 archives to a .pte program", kOptions, runConvert};
}

}  // namespace ptec
