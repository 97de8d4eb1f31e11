// Operators that only choose which element to read.
#include "compiler/codegen/rules.h"

namespace ptec::codegen {
namespace {

const Shape& shapeOf(const Node& node) { return node.result()->type.shape; }

Formulas reshape(const Node& node, Fuser& fuser) { return {reshaped(fuser, fuser[node.input()], shapeOf(node))}; }
Formulas expand(const Node& node, Fuser& fuser) { return {broadcast(fuser, fuser[node.input()], shapeOf(node))}; }

Formulas permute(const Node& node, Fuser& fuser) {
  Dims order = node.args().integers("dims");
  for (int64_t& dim : order) dim = wrapDim(dim, order.size());
  return {permuted(fuser, fuser[node.input()], order)};
}

SliceBounds boundsOf(const Args& args) {
  return sliceBounds(args.self().size(args.dim()), args.arg("start"), args.arg("end"), args.sym("step"));
}

Formulas slice(const Node& node, Fuser& fuser) {
  auto sourceOf = [dim = node.args().dim(), bounds = boundsOf(node.args())](Body&, Index index) {
    index[dim] = bounds.start + index[dim] * bounds.step;
    return index;
  };
  return {reindexed(fuser, fuser[node.input()], shapeOf(node), sourceOf)};
}

/// A position that the kernel checks. If it is outside the dim, the kernel reports that and uses 0.
Sym checked(Body& body, const Text& position, const Sym& size) {
  return body.letPosition(format("checked({}, {}, a.status)", position, spell(size)), {0, size.upperBound() - 1});
}

/// Stores `x` if it may be empty. Some readers ask for an element that they then drop, and only a load is safe then.
Formula* safeIfEmpty(Fuser& fuser, Formula* x) {
  if (x->type.numel().range().min < 1) fuser.store(*x);
  return x;
}

Formulas select(const Node& node, Fuser& fuser) {
  int dim = node.args().dim();
  Sym size = node.input()->type.size(dim);
  Sym position = wrapIndex(node.args().sym("index"), size);
  bool isSafe = alwaysAtMost(0, position) && alwaysAtMost(position + 1, size);
  Formula* x = isSafe ? fuser[node.input()] : safeIfEmpty(fuser, fuser[node.input()]);
  return {reindexed(fuser, x, shapeOf(node), [=](Body& body, Index index) {
    index.insert(index.begin() + dim, isSafe ? position : checked(body, spell(position), size));
    return index;
  })};
}

Formulas flip(const Node& node, Fuser& fuser) {
  return {reindexed(fuser, fuser[node.input()], shapeOf(node), [&node](Body&, Index index) {
    if (index.empty()) return index;
    for (int64_t dim : node.args().integers("dims")) {
      Sym& position = index[wrapDim(dim, std::ssize(index))];
      position = node.result()->type.size(dim) - 1 - position;
    }
    return index;
  })};
}

/// Each part is written straight to its place, by a kernel that computes it.
Formulas concatenate(const Node& node, Fuser& fuser) {
  const Type& type = node.result()->type;
  int dim = wrapDim(node.args().integer("dim"), type.rank());
  Formula* result = fuser.allocate(type);
  Sym start = 0;
  for (const Value* part : node.inputs("tensors")) {
    for (int d = 0; d < type.rank(); ++d) {
      if (d != dim) fuser.assumeEqual(part->type.shape[d], type.shape[d]);
    }
    fuser.launch(*converted(fuser, fuser[part], type.dtype), *result->buffer, [&](Index index) {
      index[dim] += start;
      return offsetOf(index, type.shape);
    });
    start += part->type.size(dim);
  }
  return {result};
}

/// What a pad adds before each dim.
Shape leadingAmounts(const Node& node) {
  const Shape& amounts = node.arguments[1].as<Shape>();
  Shape leading(shapeOf(node).size(), 0);
  for (size_t i = 0; 2 * i < amounts.size(); ++i) leading[leading.size() - 1 - i] = amounts[2 * i];
  return leading;
}

/// `inner`, starting at `starts` and with `steps` between its elements, over `outer`.
Formula* overlaid(Fuser& fuser, Formula* outer, Formula* inner, const Shape& starts, const Shape& steps) {
  return fuser.derive(outer->type, {outer, safeIfEmpty(fuser, inner)}, 1, [=](Body& body, const Index& index) {
    Index source = index;
    std::vector<Text> conditions{"true"};
    for (size_t d = 0; d < index.size(); ++d) {
      const Sym& size = inner->type.shape[d];
      const Sym distance = index[d] - starts[d];
      if (starts[d] == 0 && steps[d] == 1 && size == outer->type.shape[d]) continue;
      conditions.push_back(isInside(distance / steps[d], size));
      if (steps[d] != 1) conditions.push_back(format("{} == 0", spell(distance % steps[d])));
      source[d] = clamped(distance / steps[d], size);
    }
    Text inside = body.read(*inner, source);
    Text outside = body.read(*outer, index);
    return body.let(outer->type.dtype, format("{} ? {} : {}", join(conditions, " && "), inside, outside));
  });
}

Formulas padWithNumber(const Node& node, Fuser& fuser) {
  DType dtype = node.result()->type.dtype;
  Formula* filling = broadcast(fuser, fuser.operand(node.args().arg("value"), dtype), shapeOf(node));
  Formula* outer = converted(fuser, filling, dtype);
  Shape steps(shapeOf(node).size(), 1);
  return {overlaid(fuser, outer, fuser[node.input()], leadingAmounts(node), steps)};
}

Formulas scatterSlice(const Node& node, Fuser& fuser) {
  Shape starts(shapeOf(node).size(), 0);
  Shape steps(starts.size(), 1);
  SliceBounds bounds = boundsOf(node.args());
  int dim = node.args().dim();
  starts[dim] = bounds.start;
  steps[dim] = bounds.step;
  for (int d = 0; d < std::ssize(starts); ++d)
    fuser.assumeEqual(node.input("src")->type.size(d), d == dim ? bounds.length : shapeOf(node)[d]);
  Formula* outer = fuser[node.input()];
  Formula* inner = converted(fuser, fuser[node.input("src")], node.result()->type.dtype);
  return {overlaid(fuser, outer, inner, starts, steps)};
}

enum class EdgePadding : uint8_t { Reflect, Replicate };

template <EdgePadding padding>
Formulas padWithEdges(const Node& node, Fuser& fuser) {
  Formula* x = safeIfEmpty(fuser, fuser[node.input()]);
  return {reindexed(fuser, x, shapeOf(node), [&node, x, leading = leadingAmounts(node)](Body& body, Index index) {
    for (size_t d = 0; d < index.size(); ++d) {
      const Sym& size = x->type.shape[d];
      if (leading[d] == 0 && size == shapeOf(node)[d]) continue;
      Sym position = index[d] - leading[d];
      if (padding == EdgePadding::Reflect) {
        position = max(position, -position);
        position = min(position, 2 * (size - 1) - position);
        index[d] = checked(body, spell(position), size);
      } else {
        index[d] = clamped(position, size);
      }
    }
    return index;
  })};
}

enum class NegativeIndices : uint8_t { AreErrors, CountFromEnd };

/// `x` at the positions in `picks`, which has one entry for each dim from `first` on. The dims of the picks replace
/// the dims that they index.
Formula* picked(Fuser& fuser, Formula* x, int first, Formulas picks, NegativeIndices negatives) {
  Shape picksShape;
  Shape shape = x->type.shape;
  for (const Formula* pick : picks) picksShape = ptec::broadcast(picksShape, pick->type.shape);
  for (Formula*& pick : picks) pick = fuser.storeIfCostly(broadcast(fuser, pick, picksShape));
  auto indexed = shape.begin() + first;
  auto gap = shape.erase(indexed, indexed + std::ssize(picks));
  shape.insert(gap, picksShape.begin(), picksShape.end());
  Formulas operands = picks;
  operands.push_back(safeIfEmpty(fuser, fuser.storeIfCostly(x)));
  return fuser.derive(x->type.with(shape), operands, 1, [=](Body& body, Index index) {
    auto begin = index.begin() + first;
    auto end = begin + std::ssize(picksShape);
    Index among(begin, end);
    Index positions;
    for (Formula* pick : picks) {
      Sym size = x->type.shape[first + positions.size()];
      Text position = body.read(*pick, among);
      if (negatives == NegativeIndices::CountFromEnd)
        position = format("{0} < 0 ? {0} + {1} : {0}", position, spell(size));
      positions.push_back(checked(body, position, size));
    }
    index.insert(index.erase(begin, end), positions.begin(), positions.end());
    return body.read(*x, index);
  });
}

Formulas embed(const Node& node, Fuser& fuser) {
  return {picked(fuser, fuser[node.input()], 0, {fuser[node.input(1)]}, NegativeIndices::AreErrors)};
}

Formulas selectByIndex(const Node& node, Fuser& fuser) {
  Formula* selected =
      picked(fuser, fuser[node.input()], node.args().dim(), {fuser[node.input("index")]}, NegativeIndices::AreErrors);
  return {reshaped(fuser, selected, shapeOf(node))};
}

Refusal refusesRankZero(const Node& node) {
  return unless(node.input()->type.rank() > 0 && node.result()->type.rank() > 0, "a tensor has no dims");
}

Formulas gather(const Node& node, Fuser& fuser) {
  Formula* x = safeIfEmpty(fuser, fuser.storeIfCostly(fuser[node.input()]));
  Formula* positions = fuser[node.input("index")];
  for (int d = 0; d < x->type.rank(); ++d) {
    if (d != node.args().dim()) fuser.assumeEqual(max(positions->type.shape[d], x->type.shape[d]), x->type.shape[d]);
  }
  return {fuser.derive(node.result()->type, {x, positions}, 1, [=, dim = node.args().dim()](Body& body, Index index) {
    index[dim] = checked(body, body.read(*positions, index), x->type.shape[dim]);
    return body.read(*x, index);
  })};
}

/// The indices from the first that is given to the last, and the dim of the first.
std::pair<Operands, int> givenIndices(const Node& node) {
  Operands indices = node.args().operands("indices");
  while (!indices.back()) indices.pop_back();
  auto first = std::ranges::find_if(indices, [](const Operand* index) { return index != nullptr; });
  return {{first, indices.end()}, static_cast<int>(first - indices.begin())};
}

Refusal refusesIndices(const Node& node) {
  auto holdsPositions = [](const Operand* index) { return index && elementSize(index->type.dtype) > 1; };
  return unless(std::ranges::all_of(givenIndices(node).first, holdsPositions),
                "the indices are masks, or are not neighbours");
}

Formulas index(const Node& node, Fuser& fuser) {
  auto [indices, first] = givenIndices(node);
  Formulas picks;
  for (Operand* each : indices) picks.push_back(fuser[asValue(each)]);
  return {picked(fuser, fuser[node.input()], first, picks, NegativeIndices::CountFromEnd)};
}

constexpr Rule kMovementRules[] = {
    {"aten::view_copy", reshape},
    {"aten::clone", reshape},
    {"aten::expand_copy", expand},
    {"aten::permute_copy", permute},
    {"aten::slice_copy.Tensor", slice},
    {"aten::select_copy.int", select},
    {"aten::flip", flip},
    {"aten::cat", concatenate},
    {"aten::slice_scatter", scatterSlice},
    {"aten::constant_pad_nd", padWithNumber},
    {"aten::reflection_pad1d", padWithEdges<EdgePadding::Reflect>},
    {"aten::reflection_pad2d", padWithEdges<EdgePadding::Reflect>},
    {"aten::reflection_pad3d", padWithEdges<EdgePadding::Reflect>},
    {"aten::replication_pad1d", padWithEdges<EdgePadding::Replicate>},
    {"aten::replication_pad2d", padWithEdges<EdgePadding::Replicate>},
    {"aten::replication_pad3d", padWithEdges<EdgePadding::Replicate>},
    {"aten::embedding", embed},
    {"aten::index_select", selectByIndex, refusesRankZero},
    {"aten::gather", gather, refusesRankZero},
    {"aten::index.Tensor", index, refusesIndices},
};

}  // namespace

std::span<const Rule> movementRules() { return kMovementRules; }

}  // namespace ptec::codegen
