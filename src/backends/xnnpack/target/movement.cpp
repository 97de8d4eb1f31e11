// Operators that only rearrange elements.
#include "backends/xnnpack/target/lowering.h"
#include "ops/infer.h"

namespace ptec::xnn {
namespace {

void permute(const IrNode& node, Lowering& l) { l.permute(node); }
void view(const IrNode& node, Lowering& l) { l.view(node); }

Refusal refusesView(const IrNode& node) {
  return unless(isReshapeTarget(node.result()->type.shape), "more than one size varies");
}

/// Cuts `length` elements from `start` along `dim`, and keeps the input's order.
Id sliced(const IrValue* input, int dim, int64_t start, int64_t length, Lowering& l) {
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
    auto from = l.blob.vector(offsets), extent = l.blob.vector(sizes);
    return CreateSlice(b, order.size(), from, extent, x, result);
  });
}

Refusal refusesSlice(const IrNode& node) {
  Args a = node.args();
  if (!a.self().size(a.dim()).isConstant()) return "the size of the sliced dim varies";
  return a.has("index") ? refusesView(node) : unless(a.integer("step") == 1, "XNNPACK's slices have no step");
}

void slice(const IrNode& node, Lowering& l) {
  Args a = node.args();
  SliceBounds bounds = sliceBounds(a.self().size(a.dim()), a.arg("start"), a.arg("end"), 1);
  l.set(node.result(), sliced(node.input(), a.dim(), bounds.start.fixed(), bounds.length.fixed(), l),
        l.orderOf(node.input()));
}

void select(const IrNode& node, Lowering& l) {
  Args a = node.args();
  Id row = sliced(node.input(), a.dim(), wrapIndex(a.sym("index"), a.self().size(a.dim())).fixed(), 1, l);
  l.setReshaped(node.result(), row, without(a.dim(), l.orderOf(node.input())));
}

Refusal refusesCat(const IrNode& node) {
  return unless(node.inputs("tensors").size() <= kMaxArguments / 2, "it joins more tensors than a delegate can take");
}

void cat(const IrNode& node, Lowering& l) {
  constexpr Operation kByCount[] = {Operation::Concatenate2, Operation::Concatenate3, Operation::Concatenate4,
                                    Operation::Concatenate5};
  constexpr size_t kMaxParts = 5;
  Values parts = node.inputs("tensors");
  Order order = l.orderOf(largestOf(parts));
  uint32_t axis = placeOf(wrapDim(node.args().integer("dim"), order.size()), order);

  std::vector<Id> ids;
  for (const IrValue* part : parts) ids.push_back(l.get(part, order));
  while (ids.size() > 1) {
    std::vector<Id> joined;
    for (size_t first = 0; first < ids.size(); first += kMaxParts) {
      size_t count = std::min(kMaxParts, ids.size() - first);
      std::array<Id, kMaxParts> in{kNoId, kNoId, kNoId, kNoId, kNoId};
      std::copy_n(&ids[first], count, in.begin());
      Shape dims = l.blob.dimsOf(in[0]);
      for (size_t i = 1; i < count; ++i) dims[axis] += l.blob.dimsOf(in[i])[axis];
      joined.push_back(count == 1 ? in[0] : l.blob.addNode(kByCount[count - 2], dims, [&](auto& b, Id result) {
        return CreateConcatenate(b, axis, in[0], in[1], in[2], in[3], result, 0, in[4]);
      }));
    }
    ids = std::move(joined);
  }
  l.set(node.result(), ids[0], order);
}

void pad(const IrNode& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  auto [before, after] = paddingOf(node, order);
  l.set(node.result(),
        l.blob.addPad(l.get(node.input()), before, after, static_cast<float>(node.args().number("value"))), order);
}

Refusal refusesExpand(const IrNode& node) {
  constexpr int64_t kMaxRepeats = 4096;
  Sym repeats = product(repeatsOf(node.input()->type.shape, node.result()->type.shape));
  return unless(repeats.isConstant() && repeats.fixed() <= kMaxRepeats,
                "it repeats its input a varying or large number of times");
}

/// Multiplying by ones broadcasts, and changes no value.
void expand(const IrNode& node, Lowering& l) {
  const Type& result = node.result()->type;
  bool keepsRank = node.input()->type.rank() == result.rank();
  Order order = keepsRank ? l.orderOf(node.input()) : plainOrder(result.rank());
  Id x = l.get(node.input(), keepsRank ? order : plainOrder(node.input()->type.rank()));
  Id ones =
      l.addConstant(l.folder().full(inOrder(repeatsOf(node.input()->type.shape, result.shape), order), 1, DType::F32));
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
