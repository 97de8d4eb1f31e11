// Short expressions that the decompositions of several families share.
#pragma once

#include "compiler/decompose/families.h"

namespace ptec {

template <size_t N>
struct OpName {
  constexpr OpName(const char (&name)[N]) { std::copy_n(name, N, text); }
  char text[N]{};
};

/// The decomposition of an operator that is another under a second name, with its parameters in the same order.
template <OpName name>
Vals sameAs(Call& c) {
  return c.b.call(name.text, {c.all().begin(), c.all().end()});
}

/// Leaves the call to its kernel, with other arguments.
Vals keepWith(const Call& c, std::vector<Arg> args);
/// The argument `name`, if it is a number known at conversion.
std::optional<double> knownNumber(const Call& c, std::string_view name);
/// `x` times the argument `factor`, in the dtype of `x`.
Val scaledBy(const Call& c, Val x, std::string_view factor);

/// `reducedDims` as a list; empty for rank 0.
Dims reducedList(const Args& a);
/// How many elements of the first argument go into each result of a reduction.
Sym reducedCount(const Args& a);
/// Sums and products of integers and bools are int64.
inline DType accumulatorType(DType dtype) { return isFloat(dtype) ? dtype : DType::I64; }

inline Val minimum(Val a, const Arg& b) { return a.op("minimum", b); }
inline Val maximum(Val a, const Arg& b) { return a.op("maximum", b); }
inline Val filledLike(Val x, const Arg& value) { return x.builder().full(x.shape(), value, x.dtype()); }
inline Val atLeastVector(Val x) { return x.rank() == 0 ? x.view({1}) : x; }
inline Shape withSize(Shape shape, int64_t dim, const Sym& size) {
  shape[wrapDim(dim, std::ssize(shape))] = size;
  return shape;
}

/// The symmetric matrices of which `a` holds the lower triangles.
inline Val mirroredLower(Val a) { return a.op("tril") + a.op("tril", -1).transpose(-2, -1); }

/// Lays a vector along `dim`, so that it broadcasts against a tensor of `rank` dims.
Val alongDim(Val vector, int64_t dim, int rank);
/// 0, 1, 2 and so on, laid along `dim` of `x`.
Val positionsAlong(Val x, int64_t dim);
/// Makes negative indices count from the end.
Val wrapIndices(Val indices, const Sym& size);
/// Whether each element differs from the one before it along `dim`. The first does.
Val startsRun(Val x, int64_t dim, bool equalNaN = false);

/// An inclusive scan of several tensors together, in log2(size) steps. `combine` must be associative.
Vals scanByDoubling(Vals state, int64_t dim, FunctionRef<Vals(const Vals& earlier, const Vals& later)> combine);

}  // namespace ptec
