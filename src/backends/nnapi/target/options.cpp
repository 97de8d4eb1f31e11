#include <set>

#include "backends/nnapi/target/target.h"

namespace ptec {
namespace {

void checkDeclared(const std::string& output, const Shape& shape, const Dims& declared) {
  bool fits =
      std::ranges::equal(declared, shape, [](int64_t size, const Sym& real) { return size == 0 || real == size; });
  require(fits, Code::Shape,
          "the output {} has the shape {}, not {}; correct --nnapi-output-shape, with 0 for a size that varies", output,
          toString(shape), declared);
}

}  // namespace

void checkPorts(const Model& model, const NnapiOptions& options) {
  std::set<std::string> images{""};
  std::set<std::string> outputs{""};
  auto note = [&](const Value* value, const std::string& port) {
    if (value->type.rank() == 4) images.insert(port);
  };
  for (const Method& method : model) {
    for (size_t i = 0; i < method.outputs.size(); ++i) {
      if (method.outputs[i].writes) continue;
      const std::string& port = method.outputs[i].name;
      note(method.graph->outputs[i], port);
      outputs.insert(port);
      auto declared = options.outputShapes.find(options.outputShapes.contains(port) ? port : "");
      if (declared != options.outputShapes.end())
        checkDeclared(port, method.graph->outputs[i]->type.shape, declared->second);
    }
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      if (method.inputs[i].role == Role::User) note(method.graph->inputs[i], method.inputs[i].name);
    }
  }
  for (const auto& [port, isNhwc] : options.isNhwc) {
    require(images.contains(port), Code::Usage,
            "--nnapi-layout names {}, which is no input or output of 4 dims; `ptec inspect` lists them", port);
    require(isNhwc || options.featureLevel > 1, Code::Usage, "NCHW needs --nnapi-feature-level 2 or more");
  }
  for (const auto& [port, shape] : options.outputShapes) {
    require(outputs.contains(port), Code::Usage,
            "--nnapi-output-shape names {}, which is no output; `ptec inspect` lists them", port);
  }
}

}  // namespace ptec
