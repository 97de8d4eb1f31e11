#include "compiler/ir/narrow_constants.h"
#include "compiler/ir/quantized.h"
#include "compiler/passes/halves.h"
#include "compiler/passes/roundings.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// Whether `value` is a float32 constant that was widened from 16 bits, and is large enough to be worth a kernel call.
bool isLargeWidened(const Value* value) {
  constexpr uint64_t kLargeBytes = 32 << 10;
  const ConstantPtr& constant = value->constant;
  return constant && value->type.dtype == DType::F32 && isHalf(constant->narrowestDType()) &&
         constant->byteSize() >= kLargeBytes;
}

Val narrowedAgain(Val constant) { return keptNarrow(constant.to(constant.value()->constant->narrowestDType())); }

Vals widenAtRunTime(const Node& node, Builder& b) {
  bool readsWidened = false;
  std::vector<Arg> args = node.arguments;
  for (Arg& arg : args) {
    arg.forEachOperand([&](Operand*& operand) {
      if (!isLargeWidened(asValue(operand))) return;
      operand = narrowedAgain(b[asValue(operand)]).to(DType::F32).value();
      readsWidened = true;
    });
  }
  return readsWidened ? b.append(*node.op, std::move(args)) : Vals();
}

Vals widenPointwiseOperands(const Node& node, Builder& b) {
  return node.op->has(Pointwise) ? widenAtRunTime(node, b) : Vals();
}

/// Only the elements that are picked from a table need widening.
Vals pickBeforeWidening(const Node& node, Builder& b) {
  if (!rearrangesFloats(node) || node.results.size() != 1 || !node.input() || !isLargeWidened(node.input())) return {};
  int floatInputs = 0;
  node.forEachInput([&](const Value* input) { floatInputs += isFloat(input->type.dtype) ? 1 : 0; });
  bool addsElements = std::ranges::count(node.op->params, Param::Kind::Scalar, &Param::kind) > 0;
  if (floatInputs > 1 || addsElements || node.result()->type.maxBytes() > node.input()->type.maxBytes()) return {};
  std::vector<Arg> args = node.arguments;
  args[0] = narrowedAgain(b[node.input()]);
  return b.append(*node.op, std::move(args))[0].to(DType::F32);
}

/// The weights of a layer that were int8 until the model cast them.
Vals keepInt8Weight(const Node& node, Builder& b) {
  Val weight = b[node.input(1)];
  if (node.is("ptec::matmul")) {
    // Folding leaves the cast of a large weight to run time.
    const Node* cast = weight.value()->from("aten::_to_copy");
    if (!cast || weight.rank() != 2) return {};
    weight = b[cast->input()];
  }
  const ConstantPtr& constant = weight.value()->constant;
  if (!constant || constant->narrowestDType() != DType::I8 || node.result()->type.dtype != DType::F32) return {};
  if (weight.numel() == 0) return {};
  weight = weight.to(DType::I8);
  if (node.is("ptec::matmul")) weight = weight.transpose(0, 1);
  Val ones = b.full({weight.size(0), 1}, 1, DType::F32);
  Value* bias = node.is("ptec::linear") ? node.input("bias") : nullptr;
  return b[node.input()].op(kQuantizedLinear, keptNarrow(weight), ones, /*bits=*/8, bias, /*dynamic=*/false,
                            /*input_grid=*/Arg(), /*output_grid=*/Arg());
}

/// A layer's bfloat16 weight is stored as float16. A table that is the same tensor has to follow, to share its bytes.
void shareTiedTables(Graph& graph) {
  std::vector<const Value*> weights;
  graph.forEachNode([&](const Node& node) {
    if (node.is("ptec::linear") && node.input("weight")->constant) weights.push_back(node.input("weight"));
  });
  Builder b(graph);
  for (Node* node : std::exchange(graph.nodes, {})) {
    graph.nodes.push_back(node);
    if (!node->is("aten::embedding") || !node->input()->constant) continue;
    if (node->input()->constant->narrowestDType() != DType::BF16) continue;
    Val table = b[node->input()].to(DType::F32);
    auto hasItsShape = [&](const Value* weight) { return weight->type == table.type(); };
    if (!table.value()->constant || std::ranges::none_of(weights, hasItsShape)) continue;
    if (!suitsFloat16(*table.value()->constant)) continue;
    graph.nodes.pop_back();
    b.loc = node->loc;
    Val rows = keptNarrow(table.to(DType::F16)).op("embedding", node->input("indices"));
    // The node becomes the cast back, and so keeps its readers.
    node->op = &graph.ops()["aten::_to_copy"];
    node->arguments = {rows, node->result()->type.dtype};
    node->op->complete(node->arguments);
    graph.nodes.push_back(node);
  }
}

Vals widenKernelOperands(const Node& node, Builder& b) {
  // A kernel of our own may read only a part of its weights.
  return node.op->kernel && !node.op->has(HasStockForm) && !node.op->has(Moves) ? widenAtRunTime(node, b) : Vals();
}

constexpr Rule kNarrowConstantRules[] = {
    {"widen-pointwise-operands", "", widenPointwiseOperands},
    {"pick-before-widening", "", pickBeforeWidening},
    {"keep-int8-weight", "ptec::linear", keepInt8Weight},
    {"keep-transposed-int8-weight", "ptec::matmul", keepInt8Weight},
};
constexpr Rule kNarrowKernelRules[] = {{"widen-kernel-operands", "", widenKernelOperands}};

}  // namespace

void keepConstantsNarrow(Method& method) {
  shareTiedTables(*method.graph);
  rewrite(*method.graph, kNarrowConstantRules);
  mergeCommonCalls(method);
}

void keepKernelWeightsNarrow(Method& method) { rewrite(*method.graph, kNarrowKernelRules); }

}  // namespace ptec
