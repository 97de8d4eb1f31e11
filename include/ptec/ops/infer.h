// Shape and dtype rules that several operators, and their decompositions, share.
//
// Inference runs on symbolic sizes at conversion and again on the real ones in the runtime. So it rejects
// only what is wrong for every input (`mayEqual`, `mayBeAtMost`), which is an exact test once sizes are known.
#pragma once

#include <bitset>

#include "ptec/ops/args.h"

namespace ptec {

/// Rejects arguments that do not fit together.
template <class... T>
void check(bool holds, fmt::format_string<T...> pattern, T&&... arguments) {
  require(holds, Code::Shape, pattern, std::forward<T>(arguments)...);
}

/// The size that `a` and `b` must both be; `what` names them in the error.
Sym sameSize(const Sym& a, const Sym& b, std::string_view what);
Shape broadcast(const Shape& a, const Shape& b);
void checkBroadcastsTo(const Shape& from, const Shape& to);
void checkRank(const Type& type, int rank, std::string_view what);
void checkFloat(const Type& type);
/// Passes if `name` is None.
void checkOptional(const Args& a, std::string_view name, const Type& wanted);

/// `torch.result_type`: tensors with dims outrank rank-0 tensors, which outrank numbers, within a category.
DType resultType(std::span<const Type> operands);
inline DType floatOrDefault(DType dtype) { return isFloat(dtype) ? dtype : DType::F32; }

/// Whether a pointwise operator's parameter takes part in promotion. Conditions and factors do not.
bool isPromoted(const Param& param);
/// The dtype to which a pointwise operator's operands are promoted.
DType promotedType(const Args& a);

Types likeSelf(const Args& a);
Types pointwise(const Args& a);
/// Integers become float32.
Types pointwiseFloat(const Args& a);
/// Floats are refused.
Types pointwiseBits(const Args& a);
Types predicate(const Args& a);

/// One bit for each dim.
using DimSet = std::bitset<kMaxRank>;
/// The dims that the argument `name` lists or names; all of them if it is None, empty or absent.
DimSet reducedDims(const Args& a, std::string_view name = "dim");
/// The shape of the first argument after reducing `reducedDims(a)`, honouring `keepdim`.
Shape reducedShape(const Args& a);

/// A slice's bounds, made non-negative and cut to the dim's size as Python would.
struct SliceBounds {
  Sym start, length, step;
};
SliceBounds sliceBounds(const Sym& size, const Arg& start, const Arg& end, const Sym& step);

/// Makes a negative index count from the end, and rejects one that lies outside.
Sym wrapIndex(const Sym& index, const Sym& size);
/// Replaces a -1 in `sizes`, and checks the element count against `from`.
Shape resolveView(const Shape& from, Shape sizes);

/// How many positions a convolution's or pool's window takes along one dim.
Sym windowCount(const Sym& size, const Sym& kernel, int64_t stride, int64_t padding, int64_t dilation, bool ceilMode);
/// The list `name` with one entry for each of `count` dims; a single entry is repeated.
Dims perDim(const Args& a, std::string_view name, int count);

/// The geometry of a pool over the last `count` dims.
struct PoolWindow {
  PoolWindow(const Args& a, int count);
  Shape resultShape(Shape input) const;

  Dims kernel, stride, padding, dilation;
  bool ceilMode;
};

}  // namespace ptec
