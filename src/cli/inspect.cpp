#include "cli/commands.h"
#include "cli/models.h"
#include "service/describe_model.h"
#include "session/describe.h"

namespace ptec {
namespace {

void inspect(const Arguments& arguments, Host& host) {
  ModelFile file{host.open(arguments.operands()[0])};
  bool asJson = arguments.has("--json");
  if (isProgram(file.source)) {
    return print(host, "{}", asJson ? describeProgramAsJson(file.source) : describeProgram(file.source));
  }
  ConvertOptions options;
  options.targets = targetsOf(arguments.text("--backend", backendNames()[0]));
  Model model = loadModel({&file, 1}, arguments);
  ModelDescription description = describeModel(model, options);
  print(host, "{}", asJson ? description.json() : description.text(file.source->name()));
}

constexpr Option kInspectOptions[] = {
    {"--json", "", "print JSON, with every instruction or node"},
    {"--backend", "NAME", "for a model: show its lowering for this backend"},
    kMaxDimOption,
};

}  // namespace

Command inspectCommand() {
  return {"inspect", "FILE", "Show a model's or a program's inputs, outputs and operators", kInspectOptions, inspect};
}

}  // namespace ptec
