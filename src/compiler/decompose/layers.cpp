#include "compiler/decompose/layers.h"

namespace ptec {

Dims dimsFrom(Val x, int first) {
  Dims dims;
  for (int d = first; d < x.rank(); ++d) dims.push_back(d);
  return dims;
}

Shape withLast(Shape shape, const Shape& last) {
  check(last.size() <= shape.size(), "a tensor of shape {} has fewer than {} dims", shape, last.size());
  std::copy_backward(last.begin(), last.end(), shape.end());
  return shape;
}

Val perChannel(Val vector, Val x) {
  check(x.rank() >= 2, "{} has no dim of channels", x.type());
  sameSize(vector.numel(), x.size(1), "the numbers of channels");
  return alongDim(vector, 0, x.rank() - 1);
}

Val padded(Val x, int dim, const Sym& before, const Sym& after) {
  Shape amounts(2 * static_cast<size_t>(x.rank() - 1 - wrapDim(dim, x.rank())), 0);
  amounts.insert(amounts.end(), {before, after});
  return x.op("constant_pad_nd", amounts);
}

Val take(Val x, int dim, Val positions) {
  dim = wrapDim(dim, x.rank());
  Val taken = x.op("index_select", dim, positions.flatten());
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + dim), positions.shape().begin(), positions.shape().end());
  return taken.view(shape);
}

Val windowPositions(Builder& b, const Sym& count, const Sym& kernel, int64_t stride, int64_t dilation) {
  return b.arange(count).unsqueeze(1) * stride + b.arange(kernel) * dilation;
}

Val cubicWeight(Val distance, double slope) {
  Val near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  Val far = (((distance - 5) * distance + 8) * distance - 4) * slope;
  return where(distance <= 1, near, far);
}

bool isAllZero(Val zeroPoints) {
  if (!zeroPoints) return true;
  return zeroPoints.value()->constant && zeroPoints.ne(0).op("any").value()->constant->number() == 0.0;
}

Val scaleGroups(Val steps, Val scales, Val zeroPoints) {
  Shape grouped = scales.shape();
  grouped.push_back(steps.size(-1) / scales.size(-1));
  Val values = steps.view(grouped);
  if (zeroPoints) values = values - zeroPoints.unsqueeze(-1).to(DType::F32);
  return (values * scales.unsqueeze(-1).to(DType::F32)).view(steps.shape());
}

Val timesComputedWeight(Val x, Val weight) {
  // With the weight on the left it needs no transposing.
  Val columns = x.view({-1, x.size(-1)}).transpose(0, 1);
  return weight.op("matmul", columns).transpose(0, 1).view(withSize(x.shape(), -1, weight.size(0)));
}

}  // namespace ptec
