// Operators that only rearrange elements.
#include "backends/xnnpack/target/lowering.h"
#include "ptec/ops/infer.h"

namespace ptec::xnn {
namespace {

void permute(const Node& node, Lowering& l) { l.permute(node); }
void view(const Node& node, Lowering& l) { l.view(node); }

Refusal refusesView(const Node& node) {
  return unless(isReshapeTarget(node.result()->type.shape), "more than one size varies");
}

/// Cuts `length` elements from `start` along `dim`, and keeps the input's order.
Id sliced(const Value* input, int dim, int64_t start, int64_t length, Lowering& l) {
  Order order = l.orderOf(input);
  Shape shape = input->type.shape;
  shape[dim] = length;
  Dims offsets, sizes;
  for (int64_t d : order) {
    offsets.push_back(d == dim ? start : 0);
    sizes.push_back(shape[d].isConstant() ? shape[d].fixed() : 0);  // 0 is the whole dim.
  }
  Id x = l.get(input);
  return l.blob.addNode(Operation::Slice, inOrder(shape, order), [&](auto& b, Id result) {
    auto from = l.blob.vector(offsets);
    auto extent = l.blob.vector(sizes);
    return CreateSlice(b, order.size(), from, extent, x, result);
  });
}

Refusal refusesSlice(const Node& node) {
  Args a = node.args();
  if (!a.self().size(a.dim()).isConstant()) return "the size of the sliced dim varies";
  return a.has("index") ? refusesView(node) : unless(a.integer("step") == 1, "XNNPACK's slices have no step");
}

void slice(const Node& node, Lowering& l) {
  Args a = node.args();
  SliceBounds bounds = sliceBounds(a.self().size(a.dim()), a.arg("start"), a.arg("end"), 1);
  Id part = sliced(node.input(), a.dim(), bounds.start.fixed(), bounds.length.fixed(), l);
  l.set(node.result(), part, l.orderOf(node.input()));
}

void select(const Node& node, Lowering& l) {
  Args a = node.args();
  int64_t index = wrapIndex(a.sym("index"), a.self().size(a.dim())).fixed();
  Id row = sliced(node.input(), a.dim(), index, /*length=*/1, l);
  l.setReshaped(node.result(), row, without(a.dim(), l.orderOf(node.input())));
}

Refusal refusesCat(const Node& node) {
  return unless(node.inputs("tensors").size() <= kMaxArguments / 2, "it joins more tensors than a delegate can take");
}

/// One node joins at most this many tensors.
constexpr size_t kMaxJoined = 5;

Id addConcatenation(std::span<const Id> parts, uint32_t axis, Lowering& l) {
  if (parts.size() == 1) return parts[0];
  constexpr Operation kByCount[] = {Operation::Concatenate2, Operation::Concatenate3, Operation::Concatenate4,
                                    Operation::Concatenate5};
  std::array<Id, kMaxJoined> in{kNoId, kNoId, kNoId, kNoId, kNoId};
  std::ranges::copy(parts, in.begin());
  Shape dims = l.blob.dimsOf(parts[0]);
  for (Id part : parts.subspan(1)) dims[axis] += l.blob.dimsOf(part)[axis];
  return l.blob.addNode(kByCount[parts.size() - 2], dims, [&](auto& b, Id result) {
    return CreateConcatenate(b, axis, in[0], in[1], in[2], in[3], result, /*flags=*/0, in[4]);
  });
}

void cat(const Node& node, Lowering& l) {
  Values parts = node.inputs("tensors");
  Order order = l.orderOf(largestOf(parts));
  uint32_t axis = placeOf(wrapDim(node.args().integer("dim"), order.size()), order);

  std::vector<Id> ids;
  for (const Value* part : parts) ids.push_back(l.get(part, order));
  while (ids.size() > 1) {
    std::vector<Id> joined;
    for (size_t first = 0; first < ids.size(); first += kMaxJoined) {
      size_t count = std::min(kMaxJoined, ids.size() - first);
      joined.push_back(addConcatenation(std::span(ids).subspan(first, count), axis, l));
    }
    ids = std::move(joined);
  }
  l.set(node.result(), ids[0], order);
}

void pad(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  auto [before, after] = paddingOf(node, order);
  auto value = static_cast<float>(node.args().number("value"));
  l.set(node.result(), l.blob.addPad(l.get(node.input()), before, after, value), order);
}

Refusal refusesExpand(const Node& node) {
  constexpr int64_t kMaxRepeats = 4096;
  Sym repeats = product(repeatsOf(node.input()->type.shape, node.result()->type.shape));
  return unless(repeats.isConstant() && repeats.fixed() <= kMaxRepeats,
                "it repeats its input a varying or large number of times");
}

/// Multiplying by ones broadcasts, and changes no value.
void expand(const Node& node, Lowering& l) {
  const Type& result = node.result()->type;
  bool keepsRank = node.input()->type.rank() == result.rank();
  Order order = keepsRank ? l.orderOf(node.input()) : plainOrder(result.rank());
  Id x = l.get(node.input(), keepsRank ? order : plainOrder(node.input()->type.rank()));
  Shape repeats = inOrder(repeatsOf(node.input()->type.shape, result.shape), order);
  Id ones = l.addConstant(l.folder().full(repeats, 1, DType::F32));
  l.set(node.result(), l.blob.addBinary(Operation::Multiply, x, ones, inOrder(result.shape, order)), order);
}

constexpr Row kMovementRows[] = {
    {"aten::permute_copy", nullptr, permute},
    {"aten::view_copy", refusesView, view},
    {"aten::slice_copy.Tensor", refusesSlice, slice},
    {"aten::select_copy.int", refusesSlice, select},
    {"aten::cat", refusesCat, cat},
    {"aten::constant_pad_nd", refusesCropping, pad},
    {"aten::expand_copy", refusesExpand, expand},
};

}  // namespace

std::span<const Row> movementRows() { return kMovementRows; }

}  // namespace ptec::xnn
