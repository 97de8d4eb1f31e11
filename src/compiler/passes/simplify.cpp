#include "compiler/passes/fold_affine.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// `value`, if it can stand for the node's result just as it is.
Vals ifSameType(const Node& node, Value* value, Builder& b) {
  return value->type == node.result()->type ? Vals(b[value]) : Vals();
}

Vals dropIdentity(const Node& node, Builder& b) {
  bool keepsAll = node.op->has(Reshapes) || node.is("aten::expand_copy") || node.is("aten::slice_copy.Tensor") ||
                  node.is("aten::_to_copy");
  return keepsAll ? ifSameType(node, node.input(), b) : Vals();
}

Vals foldConstants(const Node& node, Builder& b) {
  bool isConstant = node.op->kernel != nullptr && !node.results.empty();
  node.forEachInput([&](const Value* input) { isConstant &= input->constant != nullptr; });
  if (!isConstant) return {};
  Vals results = b.append(*node.op, node.arguments);
  for (size_t i = 0; i < results.size(); ++i) results[i].value()->type.weak = node.result(i)->type.weak;
  return results[0].value()->constant ? results : Vals();
}

Vals mergeViews(const Node& node, Builder& b) {
  const Node* inner = node.input()->from("aten::view_copy");
  if (!inner || node.result()->type.weak || inner->input()->type.weak) return {};
  return b[inner->input()].view(node.result()->type.shape);
}

Vals mergePermutes(const Node& node, Builder& b) {
  const Node* inner = node.input()->from("aten::permute_copy");
  if (!inner) return {};
  Dims first = inner->args().integers("dims");
  Dims order = node.args().integers("dims");
  for (int64_t& dim : order) dim = wrapDim(first[wrapDim(dim, order.size())], order.size());
  return b[inner->input()].permute(order);
}

Vals permuteToView(const Node& node, Builder& b) {
  const Type& input = node.input()->type;
  Dims moved;
  for (int64_t dim : node.args().integers("dims")) {
    if (input.size(dim) != 1) moved.push_back(wrapDim(dim, input.rank()));
  }
  if (!std::ranges::is_sorted(moved)) return {};
  return b[node.input()].view(node.result()->type.shape);
}

/// Whether `wide` holds every value of `narrow` exactly.
bool holdsExactly(DType wide, DType narrow) {
  return narrow == DType::Bool || (category(wide) == category(narrow) && promote(wide, narrow) == wide);
}

Vals mergeCasts(const Node& node, Builder& b) {
  const Node* inner = node.input()->from("aten::_to_copy");
  if (!inner || !holdsExactly(node.input()->type.dtype, inner->input()->type.dtype)) return {};
  return b[inner->input()].to(node.result()->type.dtype);
}

bool isOne(const Value* value) { return value && value->constant && value->constant->number() == 1.0; }

Vals dropFactorOfOne(const Node& node, Builder& b) {
  Value* left = node.input(0);
  Value* right = node.input(1);
  if (left && isOne(right)) return ifSameType(node, left, b);
  if (node.is("aten::mul.Tensor") && right && isOne(left)) return ifSameType(node, right, b);
  return {};
}

/// A pointwise operator broadcasts by itself.
Vals dropBroadcast(const Node& node, Builder& b) {
  if (!node.op->has(Pointwise)) return {};
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const Node* expand = node.input(i) ? node.input(i)->from("aten::expand_copy") : nullptr;
    if (!expand || expand->input()->type.weak) continue;
    std::vector<Arg> args = node.arguments;
    args[i] = expand->input();
    Val result = b.append(*node.op, std::move(args))[0];
    if (result.type() == node.result()->type) return result;
    // The rewriter removes the attempt.
    return {};
  }
  return {};
}

constexpr Rule kRules[] = {
    {"drop-identity", "", dropIdentity},
    {"fold-constants", "", foldConstants},
    {"merge-views", "aten::view_copy", mergeViews},
    {"merge-permutes", "aten::permute_copy", mergePermutes},
    {"permute-to-view", "aten::permute_copy", permuteToView},
    {"merge-casts", "aten::_to_copy", mergeCasts},
    {"drop-factor-of-one", "aten::mul.Tensor", dropFactorOfOne},
    {"drop-divisor-of-one", "aten::div.Tensor", dropFactorOfOne},
    {"drop-broadcast", "", dropBroadcast},
};

Vals expandLate(const Node& node, Builder& b) {
  b.expandsLate = true;
  return node.op->has(Late) && !node.op->kernel ? b.call(*node.op, node.arguments) : Vals();
}

constexpr Rule kExpandLate[] = {{"expand-late", "", expandLate}};

}  // namespace

void simplify(Method& method) {
  rewrite(*method.graph, kRules);
  foldAffine(*method.graph);
  // The reshapes on the two sides of a folded transform are now neighbours.
  rewrite(*method.graph, kRules);
}

void expandLateOperators(Graph& graph) { rewrite(graph, kExpandLate); }
void decompose(Method& method) { expandLateOperators(*method.graph); }

}  // namespace ptec
