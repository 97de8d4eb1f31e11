#include "ptec/ops/infer.h"

namespace ptec {
namespace {

/// An index counted from the start, whichever sign it turns out to have.
Sym fromStart(const Sym& index, const Sym& size) {
  Range range = index.range();
  if (range.min >= 0) return index;
  if (range.max < 0) return index + size;
  Sym isNegative = min(max(-index, 0), 1);
  return index + size * isNegative;
}

Shape pointwiseShape(const Args& a) {
  Shape shape;
  for (const Arg& arg : a.all()) {
    if (arg.is<Operand*>()) shape = broadcast(shape, arg.as<Operand*>()->type.shape);
  }
  return shape;
}

}  // namespace

Sym sameSize(const Sym& a, const Sym& b, std::string_view what) {
  check(mayEqual(a, b), "{} differ: {} and {}", what, a, b);
  return b.isConstant() ? b : a;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Sym& size = shape[a.size() - b.size() + i];
    if (b[i] == 1) continue;
    check(size == 1 || mayEqual(size, b[i]), "the shapes {} and {} do not broadcast", a, b);
    if (size == 1 || b[i].isConstant()) size = b[i];
  }
  return shape;
}

void checkBroadcastsTo(const Shape& from, const Shape& to) {
  check(mayEqual(broadcast(to, from), to), "the shape {} does not broadcast to {}", from, to);
}

void checkRank(const Type& type, int rank, std::string_view what) {
  check(type.rank() == rank, "{} must have {} dims, but is {}", what, rank, type);
}

void checkFloat(const Type& type) { check(isFloat(type.dtype), "a floating-point tensor is needed, not {}", type); }

void checkOptional(const Args& a, std::string_view name, const Type& wanted) {
  if (a.has(name)) check(mayEqual(a.type(name), wanted), "`{}` must be {}, not {}", name, wanted, a.type(name));
}

DType resultType(std::span<const Type> operands) {
  std::optional<DType> withDims, rankZero, numbers;
  for (const Type& type : operands) {
    DType dtype = type.weak && isFloat(type.dtype) ? DType::F32 : type.dtype;
    std::optional<DType>& tensors = type.rank() > 0 ? withDims : rankZero;
    std::optional<DType>& group = type.weak ? numbers : tensors;
    group = promote(group.value_or(dtype), dtype);
  }
  DType result = DType::Bool;
  for (std::optional<DType> group : {withDims, rankZero, numbers}) {
    if (group && category(*group) > category(result)) result = *group;
  }
  return result;
}

bool isPromoted(const Param& param) {
  if (param.kind == Param::Kind::Tensor) return param.name != "condition" && param.name != "mask";
  constexpr std::string_view kOperandNames[] = {"self", "other", "exponent", "min", "max"};
  return param.kind == Param::Kind::Scalar && std::ranges::count(kOperandNames, param.name) > 0;
}

DType promotedType(const Args& a) {
  std::array<Type, 3> operands;  // Only the rank matters, and only whether it is 0.
  size_t count = 0;
  for (size_t i = 0; i < a.all().size(); ++i) {
    if (isPromoted(a.op().params[i]) && !a.all()[i].isNone()) operands.at(count++) = a.all()[i].type();
  }
  return resultType(std::span(operands).first(count));
}

Types likeSelf(const Args& a) { return {a.self().with(a.self().dtype)}; }
Types pointwise(const Args& a) { return {{promotedType(a), pointwiseShape(a)}}; }
Types pointwiseFloat(const Args& a) { return {{floatOrDefault(promotedType(a)), pointwiseShape(a)}}; }
Types predicate(const Args& a) { return {{DType::Bool, pointwiseShape(a)}}; }

Types pointwiseBits(const Args& a) {
  check(!isFloat(promotedType(a)), "{} needs integers or bools", a.op().name);
  return pointwise(a);
}

DimSet reducedDims(const Args& a, std::string_view name) {
  DimSet dims;
  if (a.has(name) && a.arg(name).is<Sym>()) return dims.set(a.dim(name));
  if (!a.has(name) || a.syms(name).empty()) return dims.set();
  for (int64_t dim : a.integers(name)) dims.set(wrapDim(dim, a.self().rank()));
  return dims;
}

Shape reducedShape(const Args& a) {
  DimSet reduced = reducedDims(a);
  Shape shape;
  for (int d = 0; d < a.self().rank(); ++d) {
    if (!reduced[d]) {
      shape.push_back(a.self().shape[d]);
    } else if (a.has("keepdim") && a.flag("keepdim")) {
      shape.emplace_back(1);
    }
  }
  return shape;
}

SliceBounds sliceBounds(const Sym& size, const Arg& start, const Arg& end, const Sym& step) {
  check(mayBeAtMost(1, step), "a slice's step must be positive, not {}", step);
  auto bound = [&](const Arg& index, const Sym& otherwise) {
    return index.isNone() ? otherwise : min(max(fromStart(index.as<Sym>(), size), 0), size);
  };
  Sym first = bound(start, 0);
  Sym span = max(bound(end, size) - first, 0);
  return {first, (span - 1) / step + 1, step};
}

Sym wrapIndex(const Sym& index, const Sym& size) {
  Sym position = fromStart(index, size);
  check(mayBeAtMost(0, position) && mayBeAtMost(position, size - 1), "index {} is out of range for a dim of size {}",
        index, size);
  return position;
}

Shape resolveView(const Shape& from, Shape sizes) {
  check(sizes.size() <= kMaxRank, "tensors of more than {} dims are not supported", kMaxRank);
  if (auto free = std::ranges::find(sizes, Sym(-1)); free != sizes.end()) {
    // Cancelling equal sizes first spares the division any sums.
    Shape dividend = from;
    Sym divisor = 1;
    for (auto size = sizes.begin(); size != sizes.end(); ++size) {
      if (size == free) continue;
      auto same = std::ranges::find(dividend, *size);
      if (same == dividend.end() || *size == 0) {
        divisor *= *size;
      } else {
        *same = 1;
      }
    }
    check(divisor != 0, "the -1 in the shape {} could be any size", sizes);
    *free = product(dividend) / divisor;
  }
  for (const Sym& size : sizes) check(mayBeAtMost(0, size), "the shape {} has a negative size", sizes);
  check(mayEqual(product(from), product(sizes)), "a tensor of shape {} cannot be viewed as {}", from, sizes);
  return sizes;
}

Sym windowCount(const Sym& size, const Sym& kernel, int64_t stride, int64_t padding, int64_t dilation, bool ceilMode) {
  check(stride > 0 && dilation > 0 && padding >= 0 && mayBeAtMost(1, kernel),
        "a window needs a positive size, stride and dilation, and no negative padding");
  Sym room = size + 2 * Sym(padding) - (kernel - 1) * dilation - 1;
  // A last, partial window counts only if it starts inside the input or its leading padding.
  Sym count = ceilMode ? min(ceilDiv(room, stride), (size + padding - 1) / stride) + 1 : room / stride + 1;
  check(mayBeAtMost(1, count), "a window of {} does not fit in a dim of size {}", kernel, size);
  return count;
}

Dims perDim(const Args& a, std::string_view name, int count) {
  Dims values = a.integers(name);
  if (values.size() == 1) return Dims::filled(count, values[0]);
  check(values.size() == count, "`{}` must have 1 or {} entries, but is {}", name, count, values);
  return values;
}

PoolWindow::PoolWindow(const Args& a, int count)
    : kernel(perDim(a, "kernel_size", count)),
      stride(a.syms("stride").empty() ? kernel : perDim(a, "stride", count)),
      padding(perDim(a, "padding", count)),
      dilation(a.has("dilation") ? perDim(a, "dilation", count) : Dims::filled(count, 1)),
      ceilMode(a.flag("ceil_mode")) {}

Shape PoolWindow::resultShape(Shape input) const {
  int first = static_cast<int>(input.size()) - kernel.size();
  check(first == 1 || first == 2, "a pool over {} dims cannot take the shape {}", kernel.size(), input);
  for (int d = 0; d < kernel.size(); ++d) {
    input[first + d] = windowCount(input[first + d], kernel[d], stride[d], padding[d], dilation[d], ceilMode);
  }
  return input;
}

}  // namespace ptec
