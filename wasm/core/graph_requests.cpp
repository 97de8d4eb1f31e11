#include "graph_requests.h"

#include "files.h"
#include "ptec/compiler/export/pt2/write_pt2.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/replay.h"
#include "ptec/service/load_model.h"
#include "requests.h"
#include "script.h"
#include "session/json_parts.h"

namespace ptec {
namespace {

void save(const Method& method, Json arguments, JsonWriter& reply) {
  std::unique_ptr<OutputFile> file = outputOf(handleOf(arguments["output"]));
  reply.value(writePt2(method, *file));
  file->commit();
}

Method functionalSource(Json arguments) {
  Model model = loadModel(std::array{ModelFile{sourceFrom(arguments["source"])}});
  require(model.size() == 1, Code::Usage, "a pass takes one method, not {}", model.size());
  functionalizeKeepingWeights(model[0]);
  return std::move(model[0]);
}

std::vector<const Node*> callsOf(const Method& method) {
  std::vector<const Node*> calls;
  method.graph->forEachNode([&](const Node& node) {
    if (node.bodies.empty() && !node.hasEffects()) calls.push_back(&node);
  });
  return calls;
}

/// An integer that varies, or that JavaScript would round, is text.
void writeSize(JsonWriter& json, const Sym& size) {
  constexpr Range kExact{-(int64_t{1} << 53), int64_t{1} << 53};
  if (size.isConstant() && kExact.contains(size.fixed())) return json.value(size.fixed());
  json.value(toString(size));
}

void writeType(JsonWriter& json, const Type& type) {
  json.field("dtype", longName(type.dtype));
  json.key("shape").array(type.shape, [&](const Sym& size) { writeSize(json, size); });
}

/// A tensor is written as its type.
void writeArgument(JsonWriter& json, const Param& param, const Arg& arg) {
  if (arg.isNone()) return json.raw("null");
  if (arg.is<Operand*>()) return json.object([&] { writeType(json, arg.as<Operand*>()->type); });
  if (arg.is<Operands>())
    return json.array(arg.as<Operands>(), [&](Operand* item) { writeArgument(json, param, item); });
  if (param.kind == Param::Kind::DType) return json.value(longName(dtypeFromCode(arg.as<Sym>().fixed())));
  if (arg.is<Sym>()) return writeSize(json, arg.as<Sym>());
  if (arg.is<Shape>()) return json.array(arg.as<Shape>(), [&](const Sym& size) { writeSize(json, size); });
  if (arg.is<bool>()) return json.value(arg.as<bool>());
  if (arg.is<double>()) return json.value(arg.as<double>());
  if (arg.is<std::string>()) return json.value(arg.as<std::string>());
  json.array(arg.as<std::vector<double>>());
}

class ScriptedPass final : public Replay {
 public:
  void replace(const Node& node, Json block) {
    Script script(allOps());
    script.takeInputsOf(node);
    Method method = functionalized(script.run(block));
    require(std::ranges::all_of(method.inputs, [](const Input& input) { return input.role == Role::User; }) &&
                std::ranges::none_of(method.outputs, [](const Output& output) { return output.writes.has_value(); }),
            Code::Usage, "a replacement cannot keep state, or write to its arguments");
    Types given = typesOf(method.graph->outputs);
    Types wanted = typesOf(node.results);
    auto isSame = [](const Type& a, const Type& b) { return a.dtype == b.dtype && a.shape == b.shape; };
    require(std::ranges::equal(given, wanted, isSame), Code::Shape, "the pass gives ({}) in place of ({})", join(given),
            join(wanted));
    method.graph->forEachGraph([&](Graph& graph) {
      for (Node* added : graph.nodes) {
        require(!added->pinned, Code::Unsupported, "a replacement cannot have sizes or checks that depend on data");
        added->loc = node.loc;
      }
    });
    replacements_[&node] = std::move(method.graph);
  }

 private:
  Vals onCall(const Node& node, std::vector<Arg> args) override {
    auto found = replacements_.find(&node);
    if (found == replacements_.end()) return Replay::onCall(node, std::move(args));
    Vals inputs;
    node.forEachInput([&](const Value* input) { inputs.push_back(read(input)); });
    return onGraph(*found->second, inputs);
  }

  std::unordered_map<const Node*, std::unique_ptr<Graph>> replacements_;
};

}  // namespace

void traceModel(Json arguments, JsonWriter& reply) {
  save(Script(allOps()).run(arguments["script"]), arguments, reply);
}

void listCalls(Json arguments, JsonWriter& reply) {
  Method method = functionalSource(arguments);
  reply.objects(callsOf(method), [&](const Node* node) {
    reply.field("op", node->op->name);
    reply.key("args").array(node->arguments, [&](const Arg& arg) {
      writeArgument(reply, node->op->params[&arg - node->arguments.data()], arg);
    });
    reply.key("results").objects(node->results, [&](const Value* result) { writeType(reply, result->type); });
    writeLocation(reply, node->loc);
  });
}

void replaceCalls(Json arguments, JsonWriter& reply) {
  Method method = functionalSource(arguments);
  std::vector<const Node*> calls = callsOf(method);
  std::vector<Json> scripts = arguments["scripts"].items();
  require(scripts.size() == calls.size(), Code::Usage, "the model changed while the pass ran");
  ScriptedPass pass;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (scripts[i]) locate(calls[i]->loc, [&] { pass.replace(*calls[i], scripts[i]); });
  }
  save(pass.run(method), arguments, reply);
}

}  // namespace ptec
