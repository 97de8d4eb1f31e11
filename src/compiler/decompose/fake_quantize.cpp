// The rounding that quantization-aware training leaves in a model. It stays float arithmetic, because an integer layer
// would round some results the other way.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// The rounded values, and whether each was within the grid's range.
Vals roundToFakeGrid(const Call& c, Val scale, Val zeroPoint) {
  Val x = c.input();
  checkFloat(x.type());
  int64_t min = c.integer("quant_min"), max = c.integer("quant_max");
  auto alongAxis = [&](Val numbers) {
    if (!c.has("axis")) return numbers.to(DType::F32).view({});
    sameSize(numbers.numel(), x.size(c.dim("axis")), "the numbers of scales and channels");
    return alongDim(numbers.to(DType::F32).flatten(), c.dim("axis"), x.rank());
  };
  bool shiftsBeforeRounding = c.has("axis") && isFloat(zeroPoint.dtype());
  scale = alongAxis(scale);
  zeroPoint = alongAxis(zeroPoint);

  Val scaled = x.to(isHalf(x.dtype()) ? DType::F32 : x.dtype()) * (1 / scale);
  Val steps = shiftsBeforeRounding ? (scaled + zeroPoint).op("round") : scaled.op("round") + zeroPoint;
  // NaN becomes the lowest step. Per channel, so does whatever overflows PyTorch's cast to int64.
  Val isAboveLowest = c.has("axis") ? (steps >= min) & (steps < 0x1p63) : steps >= min;
  Val clamped = where(isAboveLowest, steps.op("clamp", Arg(), max), min);
  // Only per channel is the product as wide as a float64 input.
  Val values = ((c.has("axis") ? clamped : clamped.to(DType::F32)) - zeroPoint) * scale;
  return {values.to(x.dtype()), (steps >= min) & (steps <= max)};
}

Vals fakeQuantize(Call& c) {
  Vals results = roundToFakeGrid(c, c["scale"], c["zero_point"]);
  results.resize(c.op().resultCount);
  return results;
}

/// `results` where the flag is set, and else the input as it is.
Vals whereEnabled(const Call& c, Val flag, const Vals& results) {
  Val isEnabled = flag.view({}) >= 1;
  if (const ConstantPtr& known = isEnabled.value()->constant)
    return known->number() == 0.0 ? Vals{c.input(), filledLike(results[1], true)} : results;
  return {where(isEnabled, results[0], c.input()), results[1] | ~isEnabled};
}

Vals fakeQuantizeIfEnabled(Call& c) {
  return whereEnabled(c, c["fake_quant_enabled"], roundToFakeGrid(c, c["scale"], c["zero_point"]));
}

/// Training moves the zero point off the integers.
Vals fakeQuantizeLearned(Call& c) {
  Val zeroPoint = c["zero_point"].op("round").op("clamp", c.arg("quant_min"), c.arg("quant_max"));
  return roundToFakeGrid(c, c["scale"], zeroPoint.to(DType::I32))[0];
}

#define PTEC_NUMBERS "(Tensor self, float scale, int zero_point, "
#define PTEC_TENSORS "(Tensor self, Tensor scale, Tensor zero_point, "
#define PTEC_RANGE "int quant_min, int quant_max"

constexpr OpDef kFakeQuantize[] = {
    {.schema = "aten::fake_quantize_per_tensor_affine" PTEC_NUMBERS PTEC_RANGE ") -> Tensor",
     .decompose = fakeQuantize},
    {.schema = "aten::fake_quantize_per_tensor_affine.tensor_qparams" PTEC_TENSORS PTEC_RANGE ") -> Tensor",
     .decompose = fakeQuantize},
    {.schema = "aten::fake_quantize_per_tensor_affine_cachemask" PTEC_NUMBERS PTEC_RANGE ") -> (Tensor, Tensor)",
     .decompose = fakeQuantize},
    {.schema = "aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams" PTEC_TENSORS
               "Tensor fake_quant_enabled, " PTEC_RANGE ") -> (Tensor, Tensor)",
     .decompose = fakeQuantizeIfEnabled},
    {.schema = "aten::fake_quantize_per_channel_affine" PTEC_TENSORS "int axis, " PTEC_RANGE ") -> Tensor",
     .decompose = fakeQuantize},
    {.schema = "aten::fake_quantize_per_channel_affine_cachemask" PTEC_TENSORS "int axis, " PTEC_RANGE
               ") -> (Tensor, Tensor)",
     .decompose = fakeQuantize},
    {.schema = "aten::_fake_quantize_learnable_per_tensor_affine" PTEC_TENSORS PTEC_RANGE
               ", float grad_factor=1.0) -> Tensor",
     .decompose = fakeQuantizeLearned},
    {.schema = "aten::_fake_quantize_learnable_per_channel_affine" PTEC_TENSORS "int axis, " PTEC_RANGE
               ", float grad_factor=1.0) -> Tensor",
     .decompose = fakeQuantizeLearned},
};

#undef PTEC_NUMBERS
#undef PTEC_TENSORS
#undef PTEC_RANGE

}  // namespace

std::span<const OpDef> fakeQuantizeOps() { return kFakeQuantize; }

}  // namespace ptec
