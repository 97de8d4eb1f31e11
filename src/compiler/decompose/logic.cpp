// Comparisons, logic, bits and selection.
#include <cfloat>

#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

enum class Shift : uint8_t { Left, Right };

/// PyTorch shifts every bit out for a count that is negative or too large. The stock kernels leave that to the
/// processor.
template <Shift direction>
Vals shift(Call& c) {
  Val x = c.input();
  Val count = c["other"];
  auto last = static_cast<int>(8 * elementSize(x.dtype())) - 1;
  Val outside = (count < 0) | (count > last);
  if (outside.value()->constant && outside.value()->constant->number() == 0.0) return c.keep();
  Val shifted = keepWith(c, {x, where(outside, last, count)})[0];
  bool fillsWithZeros = direction == Shift::Left || x.dtype() == DType::U8;
  return fillsWithZeros ? where(outside, 0, shifted) : shifted;
}

Vals select(Call& c) { return keepWith(c, {c.input().to(DType::Bool), c["self"], c["other"]}); }
Vals maskedFill(Call& c) { return where(c["mask"], c["value"].to(c.self().dtype), c.input()); }

/// 1 / x tells -0 from 0. The sign of a NaN cannot be read, and counts as positive.
Vals signbit(Call& c) {
  Val x = c.input();
  return isFloat(x.dtype()) ? (x < 0) | (1 / x < 0) : x.to(DType::I64) < 0;
}

Vals isClose(Call& c) {
  DType dtype = floatOrDefault(c.self().dtype);
  Val a = c.input();
  Val b = c["other"];
  Val distance = (a.to(dtype) - b.to(dtype)).op("abs");
  Val isEqual = a.eq(b);
  Val isFinite = distance.op("isfinite");
  Val tolerance = (b.to(dtype) * c["rtol"]).op("abs") + c["atol"];
  Val close = isEqual | (isFinite & (distance <= tolerance));
  return c.flag("equal_nan") ? close | (a.op("isnan") & b.op("isnan")) : close;
}

Vals isIn(Call& c) {
  Val elements = c.input();
  Val candidates = c.b.number(c.all()[1]);
  DType dtype = resultType(std::array{elements.type(), candidates.type()});
  Val found = elements.to(dtype).op("ptec::is_in", candidates.to(dtype).flatten());
  return c.flag("invert") ? ~found : found;
}

double largestFinite(DType dtype) {
  switch (dtype) {
    case DType::F16: return 0x1.ffcp15;
    case DType::BF16: return 0x1.fep127;
    case DType::F32: return FLT_MAX;
    default: return DBL_MAX;
  }
}

Vals nanToNum(Call& c) {
  Val x = c.input();
  if (!isFloat(x.dtype())) return x;
  auto given = [&](std::string_view name, double otherwise) { return c.has(name) ? c.arg(name) : Arg(otherwise); };
  double largest = largestFinite(x.dtype());
  return x.op("ptec::replace_non_finite", given("nan", 0), given("posinf", largest), given("neginf", -largest));
}

Vals replaceNonFinite(Call& c) {
  Val x = c.input();
  Val bounded = where(x.eq(math::kInfinity), c.arg("posinf"), x);
  bounded = where(x.eq(-math::kInfinity), c.arg("neginf"), bounded);
  return where(x.op("isnan"), c.arg("nan"), bounded);
}

constexpr OpDef kLogic[] = {
    {.schema = "aten::eq.Scalar", .decompose = sameAs<"eq.Tensor">},
    {.schema = "aten::ne.Scalar", .decompose = sameAs<"ne.Tensor">},
    {.schema = "aten::not_equal.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"ne.Tensor">},
    {.schema = "aten::not_equal.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"ne.Tensor">},
    {.schema = "aten::lt.Scalar", .decompose = sameAs<"lt.Tensor">},
    {.schema = "aten::less.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"lt.Tensor">},
    {.schema = "aten::less.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"lt.Tensor">},
    {.schema = "aten::le.Scalar", .decompose = sameAs<"le.Tensor">},
    {.schema = "aten::less_equal.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"le.Tensor">},
    {.schema = "aten::less_equal.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"le.Tensor">},
    {.schema = "aten::gt.Scalar", .decompose = sameAs<"gt.Tensor">},
    {.schema = "aten::greater.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"gt.Tensor">},
    {.schema = "aten::greater.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"gt.Tensor">},
    {.schema = "aten::ge.Scalar", .decompose = sameAs<"ge.Tensor">},
    {.schema = "aten::greater_equal.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"ge.Tensor">},
    {.schema = "aten::greater_equal.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"ge.Tensor">},
    {.schema =
         "aten::isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor",
     .decompose = isClose},
    {.schema = "aten::isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool "
               "invert=False) -> Tensor",
     .decompose = isIn},
    {.schema = "aten::isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool "
               "invert=False) -> Tensor",
     .decompose = isIn},
    {.schema = "aten::isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool "
               "invert=False) -> Tensor",
     .decompose = isIn},

    {.schema = "aten::bitwise_and.Scalar", .decompose = sameAs<"bitwise_and.Tensor">},
    {.schema = "aten::bitwise_and.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_and.Tensor">},
    {.schema = "aten::__and__.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"bitwise_and.Tensor">},
    {.schema = "aten::__and__.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"bitwise_and.Tensor">},
    {.schema = "aten::bitwise_or.Scalar", .decompose = sameAs<"bitwise_or.Tensor">},
    {.schema = "aten::bitwise_or.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_or.Tensor">},
    {.schema = "aten::__or__.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"bitwise_or.Tensor">},
    {.schema = "aten::__or__.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"bitwise_or.Tensor">},
    {.schema = "aten::bitwise_xor.Scalar", .decompose = sameAs<"bitwise_xor.Tensor">},
    {.schema = "aten::bitwise_xor.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_xor.Tensor">},
    {.schema = "aten::__xor__.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"bitwise_xor.Tensor">},
    {.schema = "aten::__xor__.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"bitwise_xor.Tensor">},
    {.schema = "aten::bitwise_left_shift.Tensor", .decompose = shift<Shift::Left>},
    {.schema = "aten::bitwise_left_shift.Tensor_Scalar", .decompose = sameAs<"bitwise_left_shift.Tensor">},
    {.schema = "aten::bitwise_left_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_left_shift.Tensor">},
    {.schema = "aten::__lshift__.Tensor(Tensor self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_left_shift.Tensor">},
    {.schema = "aten::__lshift__.Scalar(Tensor self, Scalar other) -> Tensor",
     .decompose = sameAs<"bitwise_left_shift.Tensor">},
    {.schema = "aten::bitwise_right_shift.Tensor", .decompose = shift<Shift::Right>},
    {.schema = "aten::bitwise_right_shift.Tensor_Scalar", .decompose = sameAs<"bitwise_right_shift.Tensor">},
    {.schema = "aten::bitwise_right_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_right_shift.Tensor">},
    {.schema = "aten::__rshift__.Tensor(Tensor self, Tensor other) -> Tensor",
     .decompose = sameAs<"bitwise_right_shift.Tensor">},
    {.schema = "aten::__rshift__.Scalar(Tensor self, Scalar other) -> Tensor",
     .decompose = sameAs<"bitwise_right_shift.Tensor">},

    {.schema = "aten::isfinite(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return ~(c.input().op("isinf") | c.input().op("isnan")); }},
    {.schema = "aten::isposinf(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().eq(math::kInfinity); }},
    {.schema = "aten::isneginf(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().eq(-math::kInfinity); }},
    {.schema = "aten::isreal(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.b.full(c.self().shape, true, DType::Bool); }},
    {.schema = "aten::signbit", .decompose = signbit},

    {.schema = "aten::where.self", .decompose = select},
    {.schema = "aten::where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"where.self">},
    {.schema = "aten::where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor",
     .decompose = sameAs<"where.self">},
    {.schema = "aten::where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor",
     .decompose = sameAs<"where.self">},
    {.schema = "aten::masked_fill.Scalar", .decompose = maskedFill},
    {.schema = "aten::masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor", .decompose = maskedFill},
    {.schema = "aten::nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
     .decompose = nanToNum},
    {.schema = "ptec::replace_non_finite", .decompose = replaceNonFinite},
};

}  // namespace

std::span<const OpDef> logicOps() { return kLogic; }

}  // namespace ptec
