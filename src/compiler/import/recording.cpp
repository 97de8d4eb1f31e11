#include "ptec/compiler/import/recording.h"

#include "compiler/import/graph_reader.h"
#include "compiler/ir/verify.h"

namespace ptec {

Method readRecording(const Recording& recording, const OpTable& ops) {
  JsonDocument document(recording.graph, "a recorded graph");
  Method method{.graph = std::make_unique<Graph>(ops)};
  Symbols symbols{Json()};
  GraphReader reader(document.root(), *method.graph, symbols);
  reader.addInputs(document.root()["inputs"].items());
  while (method.inputs.size() < method.graph->inputs.size()) {
    const auto& [name, role, data] = recording.inputs.at(method.inputs.size());
    method.inputs.push_back({name, role, role == Role::User ? nullptr : Constant::of(data)});
  }
  reader.readNodes();
  for (Json output : document.root()["outputs"].items()) method.graph->outputs.push_back(reader.readOutput(output));
  reader.finish();
  for (std::string& name : recording.outputs.outputNames()) method.outputs.push_back({std::move(name)});

  std::vector<TreeSpec> arguments(std::ranges::count(method.inputs, Role::User, &Input::role));
  method.inputNesting = TreeSpec::ofArguments(std::move(arguments)).text();
  method.outputNesting = recording.outputs.text();
  verifyStructure(method);
  return method;
}

}  // namespace ptec
