#include "compiler/partition/layout_assignment.h"

#include <numeric>

namespace ptec {
namespace {

/// The order that a view to `to` has if it keeps the bytes of `from` as they lie in `order`. There is one when
/// the dims that the view merges are neighbours in memory.
std::optional<Order> orderAfterView(const Shape& from, const Order& order, const Shape& to) {
  Order placed;  // Dims of size 1 can lie anywhere.
  for (int64_t dim : order) {
    if (from[dim] != 1) placed.push_back(dim);
  }
  std::vector<Dims> groups(placed.size() + 1);
  int in = 0;
  int out = 0;
  int inRank = static_cast<int>(from.size());
  int outRank = static_cast<int>(to.size());
  while (out < outRank) {
    // A group is the fewest further dims on each side that hold the same number of elements.
    Dims sources, targets;
    Sym sourceElements = 1;
    Sym targetElements = 1;
    do {
      bool needsSource = targetElements != 1 && sourceElements.upperBound() <= targetElements.upperBound();
      if (needsSource) {
        if (in == inRank) return std::nullopt;
        if (from[in] != 1) sources.push_back(in);
        sourceElements *= from[in];
        ++in;
      } else {
        if (out == outRank) break;
        targets.push_back(out);
        targetElements *= to[out];
        ++out;
      }
    } while (sourceElements != targetElements || targetElements == 1);
    if (sourceElements != targetElements) return std::nullopt;

    auto run = std::ranges::search(placed, sources);
    bool areNeighbours = run.size() == static_cast<size_t>(sources.size());
    if (!areNeighbours) return std::nullopt;
    size_t place = sources.empty() ? placed.size() : run.begin() - placed.begin();
    groups[place] = targets;
  }
  Order result;
  for (const Dims& group : groups) {
    for (int64_t dim : group) result.push_back(dim);
  }
  return result;
}

}  // namespace

Order plainOrder(int rank) {
  Order order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape inOrder(const Shape& shape, const Order& order) {
  Shape dims;
  for (int64_t dim : order) dims.push_back(shape[dim]);
  return dims;
}

int placeOf(int64_t dim, const Order& order) { return static_cast<int>(std::ranges::find(order, dim) - order.begin()); }

Order without(int64_t dim, const Order& order) {
  Order rest;
  for (int64_t other : order) {
    if (other != dim) rest.push_back(other > dim ? other - 1 : other);
  }
  return rest;
}

Order LayoutAssignment::orderOf(const Value* value) const {
  return value->constant ? plainOrder(value->type.rank()) : held_.at(value)[0].order;
}

LayoutAssignment::Id LayoutAssignment::getAsHeld(const Value* value, const Order& order) {
  if (value->constant) return addConstant(constantOf(value).permute(order));
  std::vector<Held>& forms = held_.at(value);
  if (auto found = std::ranges::find(forms, order, &Held::order); found != forms.end()) return found->id;

  const Held& source = forms[0];
  Dims permutation, moved;
  for (int64_t dim : order) {
    permutation.push_back(placeOf(dim, source.order));
    if (value->type.shape[dim] != 1) moved.push_back(permutation.back());
  }
  bool keepsBytes = std::ranges::is_sorted(moved) && canReshapeTo(value->type.shape);
  Id id = keepsBytes ? reshape(source.id, inOrder(value->type.shape, order)) : transpose(source.id, permutation);
  return forms.emplace_back(id, order).id;
}

LayoutAssignment::Id LayoutAssignment::get(const Value* value, const Order& order) {
  Id held = getAsHeld(value, order);
  auto [found, isNew] = floats_.try_emplace(held);
  if (isNew) found->second = dequantize(held);
  return found->second;
}

void LayoutAssignment::setReshaped(const Value* value, Id id, const Order& order) {
  set(value, reshape(id, inOrder(value->type.shape, order)), order);
}

Order LayoutAssignment::commonOrder(const Node& node) const {
  int rank = node.result()->type.rank();
  const Value* lead = nullptr;
  bool canAlign = true;
  node.forEachInput([&](const Value* input) {
    if (input->constant) return;
    canAlign &= input->type.rank() == rank || canReshapeTo(input->type.shape);
    if (input->type.rank() == rank && (!lead || input->type.maxBytes() > lead->type.maxBytes())) lead = input;
  });
  return lead && canAlign ? orderOf(lead) : plainOrder(rank);
}

/// If the input has to be transposed anyway, the plain order is the one that later readers most likely want.
Order LayoutAssignment::orderForLinear(const Value* input) const {
  Order held = orderOf(input);
  return held.back() == held.size() - 1 ? held : plainOrder(held.size());
}

LayoutAssignment::Id LayoutAssignment::aligned(const Value* operand, const Order& order) {
  const Type& type = operand->type;
  if (type.rank() == order.size()) return get(operand, order);
  if (type.numel() == 1 || order == plainOrder(order.size())) return get(operand, plainOrder(type.rank()));
  int added = order.size() - type.rank();
  Shape padded = type.shape;
  padded.insert(padded.begin(), added, 1);
  if (operand->constant) return addConstant(constantOf(operand).view(padded).permute(order));
  Order own;
  for (int64_t dim : order) {
    if (dim >= added) own.push_back(dim - added);
  }
  return reshape(get(operand, own), inOrder(padded, order));
}

void LayoutAssignment::permute(const Node& node) {
  Dims dims = node.args().integers("dims");
  for (int64_t& dim : dims) dim = wrapDim(dim, dims.size());
  Order order = orderOf(node.input());
  for (int64_t& dim : order) dim = placeOf(dim, dims);
  set(node.result(), getAsHeld(node.input(), orderOf(node.input())), order);
}

void LayoutAssignment::view(const Node& node) {
  const Value* input = node.input();
  const Value* result = node.result();
  Order held = orderOf(input);
  Order plain = plainOrder(input->type.rank());
  std::optional<Order> kept;
  if (held != plain) kept = orderAfterView(input->type.shape, held, result->type.shape);
  if (kept) {
    setReshaped(result, getAsHeld(input, held), *kept);
  } else {
    setReshaped(result, getAsHeld(input, plain), plainOrder(result->type.rank()));
  }
}

LayoutAssignment::Id LayoutAssignment::addConstant(Val constant) {
  const ConstantPtr& data = constant.value()->constant;
  require(data != nullptr, Code::Internal, "a weight for a delegate did not fold");
  auto [found, isNew] = constants_.try_emplace(data->identity());
  if (isNew) found->second = store(data);
  return found->second;
}

}  // namespace ptec
