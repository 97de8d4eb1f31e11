// Operators that only rearrange elements.
#include "backends/xnnpack/target/lowering.h"
#include "ops/infer.h"

namespace ptec::xnn {
namespace {

void permute(const IrNode& node, Lowering& l) {
  Dims dims = node.args().integers("dims");
  for (int64_t& dim : dims) dim = wrapDim(dim, dims.size());
  Order order = l.orderOf(node.input());
  for (int64_t& dim : order) dim = std::ranges::find(dims, dim) - dims.begin();
  l.set(node.result(), l.getAsHeld(node.input(), l.orderOf(node.input())), order);
}

/// The order that a view to `to` has if it keeps the bytes of `from` as they lie in `order`. There is one when
/// the dims that the view merges are neighbours in memory.
std::optional<Order> orderAfterView(const Shape& from, const Order& order, const Shape& to) {
  Order placed;  // Dims of size 1 can lie anywhere.
  for (int64_t dim : order) {
    if (from[dim] != 1) placed.push_back(dim);
  }
  std::vector<Dims> groups(placed.size() + 1);
  int in = 0, out = 0, inRank = static_cast<int>(from.size()), outRank = static_cast<int>(to.size());
  while (out < outRank) {
    // A group is the fewest further dims on each side that hold the same number of elements.
    Dims sources, targets;
    Sym taken = 1, given = 1;
    do {
      bool takes = given != 1 && taken.upperBound() <= given.upperBound();
      if (takes && in == inRank) return std::nullopt;
      if (takes && from[in] != 1) sources.push_back(in);
      if (takes) taken *= from[in++];
      if (!takes && out == outRank) break;
      if (!takes) targets.push_back(out), given *= to[out++];
    } while (taken != given || given == 1);
    auto run = std::ranges::search(placed, sources);
    if (taken != given || run.size() != static_cast<size_t>(sources.size())) return std::nullopt;
    groups[sources.empty() ? placed.size() : run.begin() - placed.begin()] = targets;
  }
  Order result;
  for (const Dims& group : groups) {
    for (int64_t dim : group) result.push_back(dim);
  }
  return result;
}

/// Binds `result` to the bytes of `id`, which hold it in `order`.
void setReshaped(const IrValue* result, Id id, const Order& order, Lowering& l) {
  l.set(result, l.blob.addReshape(id, inOrder(result->type.shape, order)), order);
}

Refusal refusesView(const IrNode& node) {
  return unless(isReshapeTarget(node.result()->type.shape), "more than one size varies");
}

void view(const IrNode& node, Lowering& l) {
  const IrValue *input = node.input(), *result = node.result();
  Order held = l.orderOf(input), plain = plainOrder(input->type.rank());
  std::optional<Order> order =
      held == plain ? std::nullopt : orderAfterView(input->type.shape, held, result->type.shape);
  setReshaped(result, l.getAsHeld(input, order ? held : plain), order.value_or(plainOrder(result->type.rank())), l);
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
  Order order;
  for (int64_t dim : l.orderOf(node.input())) {
    if (dim != a.dim()) order.push_back(dim - (dim > a.dim() ? 1 : 0));
  }
  setReshaped(node.result(),
              sliced(node.input(), a.dim(), wrapIndex(a.sym("index"), a.self().size(a.dim())).fixed(), 1, l), order, l);
}

void cat(const IrNode& node, Lowering& l) {
  constexpr Operation kByCount[] = {Operation::Concatenate2, Operation::Concatenate3, Operation::Concatenate4,
                                    Operation::Concatenate5};
  constexpr size_t kMaxParts = 5;
  Values parts = node.inputs("tensors");
  Order order = l.orderOf(*std::ranges::max_element(
      parts, {}, [](const IrValue* part) { return part->constant ? 0 : part->type.maxBytes(); }));
  auto axis = static_cast<uint32_t>(std::ranges::find(order, wrapDim(node.args().integer("dim"), order.size())) -
                                    order.begin());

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

Refusal refusesPad(const IrNode& node) {
  return unless(std::ranges::all_of(node.args().integers("pad"), [](int64_t count) { return count >= 0; }) &&
                    node.input()->type.rank() > 0,
                "XNNPACK's padding cannot crop");
}

void pad(const IrNode& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  Dims counts = node.args().integers("pad"), before, after;
  for (int64_t dim : order) {
    int64_t entry = 2 * (order.size() - 1 - dim);
    before.push_back(entry < counts.size() ? counts[entry] : 0);
    after.push_back(entry < counts.size() ? counts[entry + 1] : 0);
  }
  l.set(node.result(),
        l.blob.addPad(l.get(node.input()), before, after, static_cast<float>(node.args().number("value"))), order);
}

/// How many times an expand repeats along each dim.
Shape repeatsOf(const IrNode& node) {
  const Type& input = node.input()->type;
  Shape repeats = node.result()->type.shape;
  for (int d = 1; d <= input.rank(); ++d) {
    if (input.size(-d) != 1) repeats.end()[-d] = 1;
  }
  return repeats;
}

Refusal refusesExpand(const IrNode& node) {
  constexpr int64_t kMaxRepeats = 4096;
  Sym repeats = product(repeatsOf(node));
  return unless(repeats.isConstant() && repeats.fixed() <= kMaxRepeats,
                "it repeats its input a varying or large number of times");
}

/// Multiplying by ones broadcasts, and changes no value.
void expand(const IrNode& node, Lowering& l) {
  const Type& result = node.result()->type;
  bool keepsRank = node.input()->type.rank() == result.rank();
  Order order = keepsRank ? l.orderOf(node.input()) : plainOrder(result.rank());
  Id x = l.get(node.input(), keepsRank ? order : plainOrder(node.input()->type.rank()));
  Id ones = l.addConstant(l.folder().full(inOrder(repeatsOf(node), order), 1, DType::F32));
  l.set(node.result(), l.blob.addBinary(Operation::Multiply, x, ones, inOrder(result.shape, order)), order);
}

constexpr Row kRows[] = {
    {"aten::permute_copy", nullptr, permute},
    {"aten::view_copy", refusesView, view},
    {"aten::slice_copy.Tensor", refusesSlice, slice},
    {"aten::select_copy.int", refusesSlice, select},
    {"aten::cat", nullptr, cat},
    {"aten::constant_pad_nd", refusesPad, pad},
    {"aten::expand_copy", refusesExpand, expand},
};

}  // namespace

std::span<const Row> movementRows() { return kRows; }

}  // namespace ptec::xnn
