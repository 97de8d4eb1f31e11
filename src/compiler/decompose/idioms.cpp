#include "compiler/decompose/idioms.h"

#include "compiler/ir/structure.h"

namespace ptec {

Vals keepWith(const Call& c, std::vector<Arg> args) {
  c.op().complete(args);
  return c.b.append(c.op(), std::move(args));
}

std::optional<double> knownNumber(const Call& c, std::string_view name) {
  const Arg& arg = c.arg(name);
  if (!arg.isNumber() || (arg.is<Sym>() && !arg.as<Sym>().isConstant())) return std::nullopt;
  return arg.number();
}

Val scaledBy(const Call& c, Val x, std::string_view factor) {
  return knownNumber(c, factor) == 1.0 ? x : x * c[factor].to(x.dtype());
}

Dims reducedList(const Args& a) {
  DimSet reduced = reducedDims(a);
  Dims dims;
  for (int d = 0; d < a.self().rank(); ++d) {
    if (reduced[d]) dims.push_back(d);
  }
  return dims;
}

Sym reducedCount(const Args& a) {
  Sym count = 1;
  for (int64_t dim : reducedList(a)) count *= a.self().size(dim);
  return count;
}

Val alongDim(Val vector, int64_t dim, int rank) {
  return vector.view(rank == 0 ? Shape() : withSize(Shape(rank, 1), dim, vector.numel()));
}

Val positionsAlong(Val x, int64_t dim) { return alongDim(x.builder().arange(x.size(dim)), dim, x.rank()); }

Val wrapIndices(Val indices, const Sym& size) {
  indices = indices.to(DType::I64);
  return where(indices < 0, indices + size, indices);
}

Val startsRun(Val x, int64_t dim, bool equalNaN) {
  Sym size = x.size(dim);
  Sym first = min(size, 1);
  Val earlier = x.slice(dim, 0, size - first);
  Val later = x.slice(dim, first, size);
  Val differs = earlier.ne(later);
  if (equalNaN && isFloat(x.dtype())) differs = differs & ~(earlier.op("isnan") & later.op("isnan"));
  return cat({x.builder().full(withSize(x.shape(), dim, first), true, DType::Bool), differs}, dim);
}

Vals scanByDoubling(Vals state, int64_t dim, FunctionRef<Vals(const Vals&, const Vals&)> combine) {
  Sym size = state[0].size(dim);
  supportOnly(size.upperBound() < int64_t{1} << 62, "a scan needs a maximum for the size {}; add --max-dim {}=N", size,
              unboundedSymbolOf(size));
  for (int64_t distance = 1; distance < size.upperBound(); distance *= 2) {
    Sym done = min(size, distance);
    Vals earlier, later;
    for (Val x : state) {
      earlier.push_back(x.slice(dim, 0, max(size - distance, 0)));
      later.push_back(x.slice(dim, done, size));
    }
    Vals combined = combine(earlier, later);
    // Without the view, the expression of a size that varies would grow several times longer with each step.
    for (size_t i = 0; i < state.size(); ++i)
      state[i] = cat({state[i].slice(dim, 0, done), combined[i]}, dim).view(withSize(combined[i].shape(), dim, size));
  }
  return state;
}

}  // namespace ptec
