#include "api/convert.h"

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

void runConvert(const Arguments& arguments, Host& host) {
  double start = host.seconds();
  std::string path = arguments.required("-o"), weightsPath = arguments.text("--external-weights", "");
  require(path != weightsPath, Code::Usage, "the program and its external weights need different files");
  ConvertOptions options;
  options.targets = targetsOf(arguments.text("--backend", backendNames()[0]));
  options.requireStock = arguments.has("--require-stock");
  options.passManager = passManagerFor(arguments, host);

  std::vector<ModelFile> files;
  for (const std::string& operand : arguments.operands()) {
    const std::string& source = files.emplace_back(openModel(operand, host)).source->name();
    require(source != path && source != weightsPath, Code::Usage,
            "writing {} would replace the model; name another output", source);
  }
  Model model = loadModel(files, arguments);
  std::unique_ptr<OutputFile> program = host.create(path),
                              weights = weightsPath.empty() ? nullptr : host.create(weightsPath);
  options.externalWeights = weights.get();
  Conversion conversion = convert(model, *program, options);
  if (weights) weights->commit();
  program->commit();

  print(host, "Wrote {} ({}) in {:.0f} ms", path, formatBytes(conversion.programBytes),
        1000 * (host.seconds() - start));
  if (weights) print(host, "  weights    {} ({})", weightsPath, formatBytes(conversion.externalBytes));
  print(host, "  runs       {} and {}, in {} of planned memory", counted(conversion.delegateCalls, "delegate call"),
        counted(conversion.kernelCalls, "kernel call"), formatBytes(conversion.arenaBytes + conversion.stateBytes));
  printDelegation(conversion, host);
  print(host, "  runtime    {}",
        conversion.ownOperators.empty() ? "ptec or stock ExecuTorch"
                                        : format("needs ptec's runtime, for {}", join(conversion.ownOperators)));
}

constexpr Option kOptions[] = {
    {"-o", "FILE", "the .pte to write"},
    {"--backend", "NAME", "xnnpack (default) or portable"},
    kMaxDimOption,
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
