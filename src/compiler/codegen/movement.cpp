// Operators that only choose which element to read.
#include "compiler/codegen/rules.h"

namespace ptec::codegen {
namespace {

const Shape& shapeOf(const Node& node) { return node.result()->type.shape; }

Formulas reshape(const Node& node, Fuser& f) { return {reshaped(f, f[node.input()], shapeOf(node))}; }
Formulas expand(const Node& node, Fuser& f) { return {broadcast(f, f[node.input()], shapeOf(node))}; }

Formulas permute(const Node& node, Fuser& f) {
  Dims order = node.args().integers("dims");
  for (int64_t& dim : order) dim = wrapDim(dim, order.size());
  return {permuted(f, f[node.input()], order)};
}

SliceBounds boundsOf(const Args& a) {
  return sliceBounds(a.self().size(a.dim()), a.arg("start"), a.arg("end"), a.sym("step"));
}

Formulas slice(const Node& node, Fuser& f) {
  return {reindexed(f, f[node.input()], shapeOf(node),
                    [dim = node.args().dim(), bounds = boundsOf(node.args())](Body&, Index index) {
                      index[dim] = bounds.start + index[dim] * bounds.step;
                      return index;
                    })};
}

/// A kernel checks a position unless it is sure to be inside.
Sym checked(Body& body, const Text& position, const Sym& size) {
  return body.letPosition(format("checked({}, {}, a.status)", position, spell(size)), {0, size.upperBound() - 1});
}

/// For a reader that may ask an empty tensor for an element that it then drops. Only a load is safe there.
Formula* safeIfEmpty(Fuser& f, Formula* x) {
  if (x->type.numel().range().min < 1) f.store(*x);
  return x;
}

Formulas select(const Node& node, Fuser& f) {
  int dim = node.args().dim();
  Sym size = node.input()->type.size(dim);
  Sym position = wrapIndex(node.args().sym("index"), size);
  bool isSafe = alwaysAtMost(0, position) && alwaysAtMost(position + 1, size);
  Formula* x = isSafe ? f[node.input()] : safeIfEmpty(f, f[node.input()]);
  return {reindexed(f, x, shapeOf(node), [=](Body& body, Index index) {
    index.insert(index.begin() + dim, isSafe ? position : checked(body, spell(position), size));
    return index;
  })};
}

Formulas flip(const Node& node, Fuser& f) {
  return {reindexed(f, f[node.input()], shapeOf(node), [&node](Body&, Index index) {
    for (int64_t dim : index.empty() ? Dims() : node.args().integers("dims")) {
      Sym& position = index[wrapDim(dim, std::ssize(index))];
      position = node.result()->type.size(dim) - 1 - position;
    }
    return index;
  })};
}

/// Each part is written straight to its place, by a kernel that computes it.
Formulas concatenate(const Node& node, Fuser& f) {
  const Type& type = node.result()->type;
  int dim = wrapDim(node.args().integer("dim"), type.rank());
  Formula* result = f.allocate(type);
  Sym start = 0;
  for (const Value* part : node.inputs("tensors")) {
    for (int d = 0; d < type.rank(); ++d) {
      if (d != dim) f.assumeEqual(part->type.shape[d], type.shape[d]);
    }
    f.launch(*converted(f, f[part], type.dtype), *result->buffer, [&](Index index) {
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
Formula* overlaid(Fuser& f, Formula* outer, Formula* inner, const Shape& starts, const Shape& steps) {
  return f.derive(outer->type, {outer, safeIfEmpty(f, inner)}, 1, [=](Body& body, const Index& index) {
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

Formulas padWithNumber(const Node& node, Fuser& f) {
  Formula* filling = broadcast(f, f.operand(node.args().arg("value"), node.result()->type.dtype), shapeOf(node));
  return {overlaid(f, converted(f, filling, node.result()->type.dtype), f[node.input()], leadingAmounts(node),
                   Shape(shapeOf(node).size(), 1))};
}

Formulas scatterSlice(const Node& node, Fuser& f) {
  Shape starts(shapeOf(node).size(), 0);
  Shape steps(starts.size(), 1);
  SliceBounds bounds = boundsOf(node.args());
  starts[node.args().dim()] = bounds.start;
  steps[node.args().dim()] = bounds.step;
  for (int d = 0; d < std::ssize(starts); ++d)
    f.assumeEqual(node.input("src")->type.size(d), d == node.args().dim() ? bounds.length : shapeOf(node)[d]);
  return {overlaid(f, f[node.input()], converted(f, f[node.input("src")], node.result()->type.dtype), starts, steps)};
}

template <bool reflects>
Formulas padWithEdges(const Node& node, Fuser& f) {
  Formula* x = safeIfEmpty(f, f[node.input()]);
  return {reindexed(f, x, shapeOf(node), [&node, x, leading = leadingAmounts(node)](Body& body, Index index) {
    for (size_t d = 0; d < index.size(); ++d) {
      const Sym& size = x->type.shape[d];
      if (leading[d] == 0 && size == shapeOf(node)[d]) continue;
      Sym position = index[d] - leading[d];
      if (reflects) position = max(position, -position), position = min(position, 2 * (size - 1) - position);
      index[d] = reflects ? checked(body, spell(position), size) : clamped(position, size);
    }
    return index;
  })};
}

/// `x` at the positions in `picks`, which has one entry for each dim from `first` on. Their dims replace those.
Formula* picked(Fuser& f, Formula* x, int first, Formulas picks, bool countsFromEnd) {
  Shape picksShape;
  Shape shape = x->type.shape;
  for (const Formula* pick : picks) picksShape = ptec::broadcast(picksShape, pick->type.shape);
  for (Formula*& pick : picks) pick = f.reread(broadcast(f, pick, picksShape));
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + first + picks.size()), picksShape.begin(),
               picksShape.end());
  Formulas operands = picks;
  operands.push_back(safeIfEmpty(f, f.reread(x)));
  return f.derive(x->type.with(shape), operands, 1, [=](Body& body, Index index) {
    auto begin = index.begin() + first;
    auto end = begin + std::ssize(picksShape);
    Index among(begin, end);
    Index positions;
    for (Formula* pick : picks) {
      Sym size = x->type.shape[first + positions.size()];
      Text position = body.read(*pick, among);
      if (countsFromEnd) position = format("{0} < 0 ? {0} + {1} : {0}", position, spell(size));
      positions.push_back(checked(body, position, size));
    }
    index.insert(index.erase(begin, end), positions.begin(), positions.end());
    return body.read(*x, index);
  });
}

Formulas embed(const Node& node, Fuser& f) { return {picked(f, f[node.input()], 0, {f[node.input(1)]}, false)}; }

Formulas selectByIndex(const Node& node, Fuser& f) {
  return {reshaped(f, picked(f, f[node.input()], node.args().dim(), {f[node.input("index")]}, false), shapeOf(node))};
}

Refusal refusesRankZero(const Node& node) {
  return unless(node.input()->type.rank() > 0 && node.result()->type.rank() > 0, "a tensor has no dims");
}

Formulas gather(const Node& node, Fuser& f) {
  Formula* x = safeIfEmpty(f, f.reread(f[node.input()]));
  Formula* positions = f[node.input("index")];
  for (int d = 0; d < x->type.rank(); ++d) {
    if (d != node.args().dim()) f.assumeEqual(max(positions->type.shape[d], x->type.shape[d]), x->type.shape[d]);
  }
  return {f.derive(node.result()->type, {x, positions}, 1, [=, dim = node.args().dim()](Body& body, Index index) {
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

Formulas index(const Node& node, Fuser& f) {
  auto [indices, first] = givenIndices(node);
  Formulas picks;
  for (Operand* each : indices) picks.push_back(f[asValue(each)]);
  return {picked(f, f[node.input()], first, picks, true)};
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
    {"aten::reflection_pad1d", padWithEdges<true>},
    {"aten::reflection_pad2d", padWithEdges<true>},
    {"aten::reflection_pad3d", padWithEdges<true>},
    {"aten::replication_pad1d", padWithEdges<false>},
    {"aten::replication_pad2d", padWithEdges<false>},
    {"aten::replication_pad3d", padWithEdges<false>},
    {"aten::embedding", embed},
    {"aten::index_select", selectByIndex, refusesRankZero},
    {"aten::gather", gather, refusesRankZero},
    {"aten::index.Tensor", index, refusesIndices},
};

}  // namespace

std::span<const Rule> movementRules() { return kMovementRules; }

}  // namespace ptec::codegen
