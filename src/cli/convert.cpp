#include "api/convert.h"

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"

namespace ptec {
namespace {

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

CompileOptions nnapiSettings(const Arguments& arguments) {
  constexpr std::string_view kPrefix = "--nnapi-";
  CompileOptions settings;
  for (const auto& [option, value] : arguments.options()) {
    if (option.starts_with(kPrefix)) settings.emplace_back(option.substr(kPrefix.size()), value);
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

void runConvert(const Arguments& arguments, Host& host) {
  double start = host.seconds();
  std::string path = arguments.required("-o"), weightsPath = arguments.text("--external-weights", "");
  require(path != weightsPath, Code::Usage, "the program and its external weights need different files");
  ConvertOptions options;
  options.useBackend(arguments.text("--backend", backendNames()[0]), nnapiSettings(arguments));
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
  printDelegation(conversion, options.targets, host);
  print(host, "  runtime    {}",
        conversion.ownOperators.empty() ? "ptec or stock ExecuTorch"
                                        : format("needs ptec's runtime, for {}", join(conversion.ownOperators)));
}

constexpr Option kOptions[] = {
    {"-o", "FILE", "the .pte to write"},
    {"--backend", "NAME", "xnnpack (default), portable or nnapi"},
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
    kDumpOption,
    kTimingOption,
};

}  // namespace

Command convertCommand() {
  return {"convert", "[METHOD=]MODEL...", "Convert .pt2 archives to a .pte program", kOptions, runConvert};
}

}  // namespace ptec
