// Attention computes in float32, so a 16-bit cache would be widened whole for every token, however little of it is in
// use. Kept in float32, only its new rows are.
#include <map>
#include <utility>

#include "compiler/passes/halves.h"
#include "compiler/passes/roundings.h"
#include "ptec/compiler/ir/builder.h"

namespace ptec {
namespace {

/// Whether all that the method does with a large 16-bit buffer is to write some rows, and go on with the result.
bool isNarrowCache(const Method& method, size_t input) {
  constexpr uint64_t kWorthWidening = 64 << 10;
  const Value* buffer = method.graph->inputs[input];
  if (!isHalf(buffer->type.dtype) || buffer->type.maxBytes() < kWorthWidening || buffer->uses != 1) return false;
  auto update = std::ranges::find(method.outputs, input, &Output::writes);
  if (update == method.outputs.end()) return false;
  const Value* written = method.graph->outputs[update - method.outputs.begin()];
  const Node* put = written->from("aten::index_put");
  return put && put->input() == buffer && !put->args().flag("accumulate") && written->uses > 1;
}

ConstantPtr asFloats(const ConstantPtr& halves) {
  return Constant::stored(DType::F32, fixedDims(halves->type().shape), [halves]() -> Blob {
    OwnedTensor narrow = halves->load();
    Buffer wide(byteCount(DType::F32, narrow.sizes));
    convertElements(narrow.dtype, narrow.data.data(), 1, DType::F32, wide.data(), narrow.sizes.product());
    return wide;
  });
}

/// Whether a node only moves or widens the elements of its first input, so that it can as well take them in float32.
bool passesOn(const Node& node) {
  size_t floats = 0;
  node.forEachInput([&](const Value* input) { floats += isFloat(input->type.dtype); });
  return isWidening(node) || (rearrangesFloats(node) && floats == 1 && node.results.size() == 1);
}

/// Views of a written cache are float32 too. Any other reader gets it in its old dtype.
void widenCachesOf(Method& method, const std::map<std::string, bool>& isCache) {
  Graph& graph = *method.graph;
  std::unordered_set<const Value*> caches;
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    Input& input = method.inputs[i];
    if (input.role != Role::State || !isCache.at(input.name)) continue;
    input.data = asFloats(input.data);
    graph.inputs[i]->type.dtype = DType::F32;
    caches.insert(graph.inputs[i]);
  }
  if (caches.empty()) return;

  Builder b(graph);
  std::unordered_map<const Value*, Value*> rounded, widened;
  auto asBefore = [&](Value* value) { return rounded.contains(value) ? rounded[value] : value; };
  for (Node* node : std::exchange(graph.nodes, {})) {
    b.loc = node->loc;
    node->replaceInputs(asBefore);
    bool writesCache = node->is("aten::index_put") && caches.contains(node->input());
    bool viewsCache = false;
    if (writesCache) {
      node->arguments[node->op->find("values")] = b[node->input("values")].to(DType::F32);
    } else if (passesOn(*node)) {
      node->replaceInputs([&](Value* input) {
        viewsCache |= widened.contains(input);
        return widened.contains(input) ? widened[input] : input;
      });
    }
    graph.nodes.push_back(node);
    if (!(writesCache || viewsCache) || !isHalf(node->result()->type.dtype)) continue;
    DType half = std::exchange(node->result()->type.dtype, DType::F32);
    Value* narrow = b[node->result()].to(half).value();
    rounded[node->result()] = narrow;
    widened[narrow] = node->result();
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    std::optional<size_t> target = method.outputs[i].writes;
    if (!target || !caches.contains(graph.inputs[*target])) graph.outputs[i] = asBefore(graph.outputs[i]);
  }
  graph.removeDeadNodes();
}

}  // namespace

void widenCaches(Model& model) {
  // Methods share their state, so they have to agree.
  std::map<std::string, bool> isCache;
  for (Method& method : model) {
    method.graph->removeDeadNodes();
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      if (method.inputs[i].role != Role::State) continue;
      isCache.try_emplace(method.inputs[i].name, true).first->second &= isNarrowCache(method, i);
    }
  }
  for (Method& method : model) widenCachesOf(method, isCache);
}

}  // namespace ptec
