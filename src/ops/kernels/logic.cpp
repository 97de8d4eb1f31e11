// Comparisons, logic, bits and selection.
#include <cmath>
#include <functional>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"

namespace ptec {
namespace {

constexpr KernelFn equal = binary<AnyWidthNumbers, [](auto a, auto b) { return a == b; }>;
constexpr KernelFn notEqual = binary<AnyWidthNumbers, [](auto a, auto b) { return a != b; }>;
constexpr KernelFn less = binary<AnyWidthNumbers, [](auto a, auto b) { return a < b; }>;
constexpr KernelFn lessEqual = binary<AnyWidthNumbers, [](auto a, auto b) { return a <= b; }>;
// GCC 12 takes a `>` in a lambda for the end of the template arguments, unless the lambda is in parentheses.
constexpr KernelFn greater = binary<AnyWidthNumbers, ([](auto a, auto b) { return a > b; })>;
constexpr KernelFn greaterEqual = binary<AnyWidthNumbers, [](auto a, auto b) { return a >= b; }>;

/// Applies `f` to the truth of two elements. Bools are read as bytes, since a file may hold any byte there.
template <class F>
void logical(Kernel& k) {
  mapElementsAs<uint8_t, DType::Bool>(k, firstArguments<2>(k),
                                      [](uint8_t a, uint8_t b) -> bool { return F()(a != 0, b != 0); });
}

void logicalNot(Kernel& k) {
  mapElementsAs<uint8_t, DType::Bool>(k, firstArguments<1>(k), [](uint8_t x) { return x == 0; });
}

template <class F>
void bitwise(Kernel& k) {
  if (k.out().dtype == DType::Bool) return logical<F>(k);
  mapElements<AnyWidthIntegers>(k, firstArguments<2>(k), F());
}

constexpr KernelFn bitwiseAnd = bitwise<std::bit_and<>>;
constexpr KernelFn bitwiseOr = bitwise<std::bit_or<>>;
constexpr KernelFn bitwiseXor = bitwise<std::bit_xor<>>;
constexpr KernelFn shiftLeft = binary<Integers, ([](auto a, auto b) { return b < 0 || b > 63 ? 0 : a << b; })>;
constexpr KernelFn shiftRight = binary<Integers, ([](auto a, auto b) { return a >> (b < 0 || b > 63 ? 63 : b); })>;

void bitwiseNot(Kernel& k) {
  if (k.out().dtype == DType::Bool) {
    logicalNot(k);
  } else {
    unary<AnyWidthIntegers, [](auto x) { return ~x; }>(k);
  }
}

constexpr OpDef kLogic[] = {
    {.schema = "aten::eq.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "eq.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = equal},
    {.schema = "aten::eq.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "eq.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = equal},
    {.schema = "aten::ne.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "ne.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = notEqual},
    {.schema = "aten::ne.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "ne.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = notEqual},
    {.schema = "aten::lt.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "lt.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = less},
    {.schema = "aten::lt.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "lt.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = less},
    {.schema = "aten::le.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "le.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = lessEqual},
    {.schema = "aten::le.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "le.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = lessEqual},
    {.schema = "aten::gt.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "gt.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = greater},
    {.schema = "aten::gt.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "gt.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = greater},
    {.schema = "aten::ge.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "ge.Tensor_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = greaterEqual},
    {.schema = "aten::ge.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "ge.Scalar_out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = greaterEqual},
    {.schema = "aten::bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "bitwise_and.Tensor_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseAnd},
    {.schema = "aten::bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "bitwise_and.Scalar_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseAnd},
    {.schema = "aten::bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "bitwise_or.Tensor_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseOr},
    {.schema = "aten::bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "bitwise_or.Scalar_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseOr},
    {.schema = "aten::bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "bitwise_xor.Tensor_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseXor},
    {.schema = "aten::bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "bitwise_xor.Scalar_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseXor},
    {.schema = "aten::bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "bitwise_left_shift.Tensor_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = shiftLeft},
    {.schema = "aten::bitwise_left_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "bitwise_left_shift.Tensor_Scalar_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = shiftLeft},
    {.schema = "aten::bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "bitwise_right_shift.Tensor_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = shiftRight},
    {.schema = "aten::bitwise_right_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "bitwise_right_shift.Tensor_Scalar_out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = shiftRight},
    {.schema = "aten::bitwise_not(Tensor self) -> Tensor",
     .out = "bitwise_not.out",
     .traits = Pointwise,
     .infer = pointwiseBits,
     .kernel = bitwiseNot},
    {.schema = "aten::logical_not(Tensor self) -> Tensor",
     .out = "logical_not.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = logicalNot},
    {.schema = "aten::logical_and(Tensor self, Tensor other) -> Tensor",
     .out = "logical_and.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = logical<std::bit_and<>>},
    {.schema = "aten::logical_or(Tensor self, Tensor other) -> Tensor",
     .out = "logical_or.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = logical<std::bit_or<>>},
    {.schema = "aten::logical_xor(Tensor self, Tensor other) -> Tensor",
     .out = "logical_xor.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = logical<std::bit_xor<>>},
    {.schema = "aten::isnan(Tensor self) -> Tensor",
     .out = "isnan.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = unary<Numbers, [](auto x) { return isNaN(x); }>},
    {.schema = "aten::isinf(Tensor self) -> Tensor",
     .out = "isinf.out",
     .traits = Pointwise | Predicate,
     .infer = predicate,
     .kernel = unary<Numbers, [](auto x) { return std::isinf(x); }>},
    {.schema = "aten::where.self(Tensor condition, Tensor self, Tensor other) -> Tensor",
     .out = "where.self_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = ternary<AnyWidthNumbers, [](auto condition, auto a, auto b) { return condition != 0 ? a : b; }>},
    {.schema = "aten::masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor",
     .out = "masked_fill.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = ternary<AnyWidthNumbers, [](auto x, auto mask, auto value) { return mask != 0 ? value : x; }>},
};

}  // namespace

std::span<const OpDef> logicKernels() { return kLogic; }

}  // namespace ptec
