#include <numeric>

#include "ptec/compiler/ir/builder.h"
#include "ptec/ops/infer.h"

namespace ptec {
namespace {

Dims identityOrder(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

const Type& Val::type() const {
  check(value_ != nullptr, "a tensor is needed where the model has None");
  return value_->type;
}

Val Val::to(DType dtype) const {
  if (dtype == type().dtype && !type().weak) return *this;
  return op("_to_copy", dtype);
}

Val Val::view(Shape shape) const {
  shape = resolveView(type().shape, std::move(shape));
  return shape == type().shape ? *this : op("view_copy", shape);
}

Val Val::expand(const Shape& shape) const { return shape == type().shape ? *this : op("expand_copy", shape); }

Val Val::permute(const Dims& order) const { return order == identityOrder(rank()) ? *this : op("permute_copy", order); }

Val Val::transpose(int64_t a, int64_t b) const {
  Dims order = identityOrder(rank());
  std::swap(order[wrapDim(a, rank())], order[wrapDim(b, rank())]);
  return permute(order);
}

Val Val::movedim(int64_t from, int64_t to) const {
  Dims order = identityOrder(rank());
  int64_t* source = order.begin() + wrapDim(from, rank());
  int64_t* target = order.begin() + wrapDim(to, rank());
  if (source < target) {
    std::rotate(source, source + 1, target + 1);
  } else {
    std::rotate(target, source, source + 1);
  }
  return permute(order);
}

Val Val::unsqueeze(int64_t dim) const {
  Shape sizes = shape();
  sizes.insert(sizes.begin() + wrapDim(dim, rank() + 1), 1);
  return view(sizes);
}

Val Val::squeeze(int64_t dim) const {
  sameSize(size(dim), 1, "the sizes of a squeezed dim");
  Shape sizes = shape();
  if (rank() > 0) sizes.erase(sizes.begin() + wrapDim(dim, rank()));
  return view(sizes);
}

Val Val::flatten(int64_t first, int64_t last) const {
  if (rank() == 0) return view({1});
  Shape sizes = shape();
  auto begin = sizes.begin() + wrapDim(first, rank());
  auto end = sizes.begin() + wrapDim(last, rank()) + 1;
  check(begin < end, "flatten's first dim comes after its last");
  *begin = product({begin, end});
  sizes.erase(begin + 1, end);
  return view(sizes);
}

Val Val::slice(int64_t dim, const Sym& start, const Sym& end, const Sym& step) const {
  bool takesAll = start == 0 && end == size(dim) && step == 1;
  return takesAll ? *this : op("slice_copy.Tensor", dim, start, end, step);
}

Val Val::select(int64_t dim, const Sym& index) const { return op("select_copy.int", dim, index); }

Val Val::sum(const Dims& dims, bool keepdim) const {
  if (dims.empty()) return to(isFloat(dtype()) ? dtype() : DType::I64);
  return op("sum.dim_IntList", dims, keepdim);
}

Val Val::mean(const Dims& dims, bool keepdim) const { return dims.empty() ? *this : op("mean.dim", dims, keepdim); }
Val Val::amax(const Dims& dims, bool keepdim) const { return dims.empty() ? *this : op("amax", dims, keepdim); }

Vals::operator Arg() const {
  Operands operands;
  for (Val item : *this) operands.push_back(item.value());
  return operands;
}

Val cat(const Vals& tensors, int64_t dim) {
  check(!tensors.empty(), "there is nothing to concatenate");
  return tensors.size() == 1 ? tensors[0] : tensors[0].builder().op("cat", tensors, dim);
}

Val where(Val condition, const Arg& ifTrue, const Arg& ifFalse) { return condition.op("where.self", ifTrue, ifFalse); }

}  // namespace ptec
