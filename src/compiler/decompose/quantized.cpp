// The quantized operators of ir/quantized.h in plain arithmetic, and PyTorch's PT2E operators in terms of them.
#include "compiler/ir/quantized.h"

#include "compiler/decompose/idioms.h"
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

/// Before the cast to an integer dtype. PyTorch multiplies by the reciprocal, which can round differently.
Val toSteps(Val x, Val scale, const Arg& zeroPoint, const Arg& min, const Arg& max) {
  return ((x * (1 / scale)).op("round") + zeroPoint).op("clamp", min, max);
}

Val roundTo(Val x, const QuantizationGrid& grid) {
  Val scale = x.builder().number(grid.scale);
  return toSteps(x, scale, 0, grid.min - grid.zeroPoint, grid.max - grid.zeroPoint) * scale;
}

Val roundIfGiven(Val x, const Call& c, std::string_view grid) {
  return c.has(grid) ? roundTo(x, QuantizationGrid::from(c.arg(grid))) : x;
}

Dims lastDims(int64_t count) {
  Dims dims;
  for (int64_t d = count; d > 0; --d) dims.push_back(-d);
  return dims;
}

/// The range of the values along some dims, and of 0, and the scale that covers it in `steps` steps.
struct Coverage {
  Coverage(Val x, const Dims& dims, int64_t steps, double smallestScale)
      : low(-(-x).amax(dims, /*keepdim=*/true).op("relu")),
        high(x.amax(dims, /*keepdim=*/true).op("relu")),
        scale(((high - low) / steps).op("clamp", smallestScale)) {}

  /// The zero point that puts `low` at `min`.
  Val zeroPoint(int64_t min, int64_t max) const { return (min - (low / scale).op("round")).op("clamp", min, max); }

  Val low, high, scale;
};

Val roundToOwnGrid(Val x, int64_t dims) {
  Coverage grid(x, lastDims(dims), QuantizationGrid::kMax - QuantizationGrid::kMin, 0x1p-40);
  Val zeroPoint = grid.zeroPoint(QuantizationGrid::kMin, QuantizationGrid::kMax);
  return (toSteps(x, grid.scale, zeroPoint, QuantizationGrid::kMin, QuantizationGrid::kMax) - zeroPoint) * grid.scale;
}

Val widen(const Call& c) {
  Val wide = c["weight"].to(DType::F32);
  if (!c.has("scales")) return wide;
  return scaleGroups(wide.flatten(1), c["scales"], c["zero_points"]).view(wide.shape());
}

Val layerInput(const Call& c, int64_t dims) {
  return c.flag("dynamic") ? roundToOwnGrid(c.input(), dims) : roundIfGiven(c.input(), c, "input_grid");
}

Vals quantizedLinear(Call& c) {
  Val x = layerInput(c, 1);
  bool isGroupWise = c.has("scales") && c.type("scales").size(1) != 1;
  Val y = isGroupWise ? x.op(kGroupLinear, c["weight"], c["scales"], c.arg("bits")) : timesComputedWeight(x, widen(c));
  return roundIfGiven(c.has("bias") ? y + c["bias"] : y, c, "output_grid");
}

Vals quantizedConvolution(Call& c) {
  Val y = layerInput(c, 3).op("convolution", widen(c), c["bias"], c.arg("stride"), c.arg("padding"), c.arg("dilation"),
                              /*transposed=*/false, Dims{0, 0}, c.arg("groups"));
  return roundIfGiven(y, c, "output_grid");
}

Vals quantizedAdd(Call& c) {
  Val left = roundIfGiven(c.input(), c, "input_grid");
  Val right = roundIfGiven(c["other"], c, "other_grid");
  return roundIfGiven(left + right, c, "output_grid");
}

// ---- PT2E

/// Shapes a scale or zero point so that it broadcasts against `x`.
Val alongAxis(const Call& c, Val parameter, Val x) {
  if (!parameter) return parameter;
  if (!c.has("axis")) return parameter.numel() == 1 ? parameter.view({}) : parameter;
  Shape shape(x.rank(), 1);
  shape.at(c.dim("axis")) = parameter.numel();
  return parameter.view(shape);
}

Val scaleOf(const Call& c) { return c.has("scale") ? c["scale"] : c["scales"]; }
Val zeroPointOf(const Call& c) { return c.has("zero_point") ? c["zero_point"] : c["zero_points"]; }

/// Group-wise operators see each group as a row.
Val inGroups(const Call& c, Val x) { return c.has("group_size") && x ? x.view({scaleOf(c).numel(), -1}) : x; }

Vals quantize(Call& c) {
  Val x = inGroups(c, c.input().to(DType::F32));
  Val scale = inGroups(c, alongAxis(c, scaleOf(c), x));
  Val zeroPoint = inGroups(c, alongAxis(c, zeroPointOf(c), x));
  // Per token and per group, PyTorch adds the zero point before it rounds, which moves ties.
  bool shiftsBeforeRounding = c.has("scales") && !c.has("axis");
  const Arg& min = c.arg("quant_min");
  const Arg& max = c.arg("quant_max");
  Val steps = shiftsBeforeRounding ? (x * (1 / scale) + zeroPoint).op("round").op("clamp", min, max)
                                   : toSteps(x, scale, zeroPoint, min, max);
  return steps.to(c.dtypeOr(DType::I8)).view(c.self().shape);
}

/// Symmetric integer weights stay narrow, for the layer that reads them.
Val asNarrowWeight(const Call& c) {
  Val weight = c.input();
  Val scales = scaleOf(c);
  bool byRow = !c.has("axis") || c.dim("axis") == 0;
  bool isConstant = weight.value()->constant && scales.value()->constant;
  bool isInt8Matrix = weight.dtype() == DType::I8 && weight.rank() >= 2;
  if (!isConstant || !isInt8Matrix || !byRow || !isAllZero(zeroPointOf(c))) return {};
  scales = scales.numel() == 1 ? scales.view({1, 1}).expand({weight.size(0), 1}) : scales.view({weight.size(0), -1});
  bool isInt4 = c.integer("quant_min") >= -8 && c.integer("quant_max") <= 7;
  return dequantized(weight, scales.to(DType::F32), isInt4 ? 4 : 8);
}

/// A quantize and its dequantize, with fixed parameters, only round.
Val asRounding(const Call& c) {
  const Node* source = c.input().value()->producer;
  if (!source || !source->is("quantized_decomposed::quantize_per_tensor")) return {};
  if (!c.all()[1].isNumber() || source->input()->type.dtype != DType::F32) return {};
  auto spell = [](const Arg& arg) {
    return toString(arg, [](const Operand& value) { return format("{}", static_cast<const void*>(&value)); });
  };
  bool sameScale = spell(source->arguments[1]) == spell(c.all()[1]);
  bool sameZeroPoint = spell(source->arguments[2]) == spell(c.all()[2]);
  if (!sameScale || !sameZeroPoint) return {};
  Val x = c.b[source->input()];
  int64_t min = source->args().integer("quant_min");
  int64_t max = source->args().integer("quant_max");
  int64_t shift = c.self().dtype == DType::U8 ? QuantizationGrid::kMin : 0;
  return x.op(kRoundToGrid, QuantizationGrid{static_cast<float>(c.number("scale")), c.integer("zero_point") + shift,
                                             min + shift, max + shift});
}

/// Tells a layer that reads `result` which grid the model chose for it at run time, if that is how it came about.
Val withChosenGrid(const Call& c, Val result) {
  const Node* chooser = scaleOf(c).value()->producer;
  bool isChosen = chooser && chooser->op->name.starts_with("quantized_decomposed::choose_qparams") && zeroPointOf(c) &&
                  zeroPointOf(c).value()->producer == chooser && !c.has("axis") && !c.has("group_size");
  DType steps = c.self().dtype;
  if (!isChosen || result.dtype() != DType::F32 || (steps != DType::I8 && steps != DType::U8)) return result;
  auto valueOf = [&](int64_t step) {
    int64_t stored = steps == DType::U8 ? step - QuantizationGrid::kMin : step;
    return alongAxis(c, (stored - zeroPointOf(c)) * scaleOf(c), result).to(DType::F32);
  };
  return result.op(kOnChosenGrid, valueOf(QuantizationGrid::kMin), valueOf(QuantizationGrid::kMax));
}

Vals dequantize(Call& c) {
  std::string_view given = c.has("out_dtype") ? "out_dtype" : "output_dtype";
  DType dtype = c.has(given) ? dtypeFromCode(c.integer(given)) : DType::F32;
  if (Val known = asNarrowWeight(c)) return known.to(dtype);
  if (Val known = asRounding(c)) return known.to(dtype);
  Val x = inGroups(c, c.input().to(DType::F32));
  Val zeroPoint = inGroups(c, alongAxis(c, zeroPointOf(c), x));
  Val values = (zeroPoint ? x - zeroPoint : x) * inGroups(c, alongAxis(c, scaleOf(c), x));
  return withChosenGrid(c, values.to(dtype).view(c.self().shape));
}

Vals choosePerTensor(Call& c) {
  int64_t min = c.integer("quant_min");
  int64_t max = c.integer("quant_max");
  Coverage grid(c.input().flatten(), {-1}, max - min, c.number("eps"));
  return {grid.scale.to(DType::F64), grid.zeroPoint(min, max).to(DType::I64)};
}

Vals choosePerToken(Call& c) {
  Coverage grid(c.input(), {-1}, QuantizationGrid::kMax - QuantizationGrid::kMin, 0x1p-23);
  Val low = grid.low / grid.scale;
  Val high = grid.high / grid.scale;
  Val zeroPoint = where((QuantizationGrid::kMin + low) + (QuantizationGrid::kMax + high) > 0,
                        QuantizationGrid::kMin - low, QuantizationGrid::kMax - high);
  return {grid.scale.to(DType::F64),
          zeroPoint.op("clamp", QuantizationGrid::kMin, QuantizationGrid::kMax).op("round").to(DType::I64)};
}

Types inferDequantize(const Args& a) { return {a.self().with(DType::F32)}; }

#define PTEC_LIMITS ", int quant_min, int quant_max, ScalarType dtype"
#define PTEC_PT2E "quantized_decomposed::"

constexpr OpDef kQuantized[] = {
    {.schema = "ptec::round_to_grid(Tensor self, float[] grid) -> Tensor",
     .traits = Late,
     .decompose = [](Call& c) -> Vals { return roundIfGiven(c.input(), c, "grid"); }},
    {.schema = "ptec::round_to_own_grid(Tensor self, int dims) -> Tensor",
     .traits = Late,
     .decompose = [](Call& c) -> Vals { return roundToOwnGrid(c.input(), c.integer("dims")); }},
    {.schema = "ptec::on_chosen_grid(Tensor self, Tensor low, Tensor high) -> Tensor",
     .traits = Late,
     .decompose = [](Call& c) -> Vals { return c.input(); }},
    {.schema = "ptec::dequantize(Tensor weight, Tensor? scales, int bits, Tensor? zero_points=None) -> Tensor",
     .traits = Late,
     .infer = inferDequantize,
     .decompose = [](Call& c) -> Vals { return widen(c); }},
    {.schema = "ptec::quantized_linear(Tensor input, Tensor weight, Tensor? scales, int bits, Tensor? bias, bool "
               "dynamic, float[]? "
               "input_grid, float[]? output_grid) -> Tensor",
     .traits = Late,
     .decompose = quantizedLinear},
    {.schema = "ptec::quantized_convolution(Tensor input, Tensor weight, Tensor? scales, int bits, Tensor? bias, bool "
               "dynamic, float[]? "
               "input_grid, float[]? output_grid, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor",
     .traits = Late,
     .decompose = quantizedConvolution},
    {.schema = "ptec::quantized_add(Tensor self, Tensor other, float[] input_grid, float[] other_grid, float[] "
               "output_grid) -> Tensor",
     .traits = Late,
     .decompose = quantizedAdd},

    {.schema = PTEC_PT2E "quantize_per_tensor(Tensor input, float scale, int zero_point" PTEC_LIMITS ") -> Tensor",
     .traits = Late,
     .decompose = quantize},
    {.schema =
         PTEC_PT2E "quantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point" PTEC_LIMITS ") -> Tensor",
     .traits = Late,
     .decompose = quantize},
    {.schema = PTEC_PT2E "quantize_per_token(Tensor input, Tensor scales, Tensor zero_points" PTEC_LIMITS ") -> Tensor",
     .traits = Late,
     .decompose = quantize},
    {.schema = PTEC_PT2E "quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis" PTEC_LIMITS
                         ") -> Tensor",
     .decompose = quantize},
    {.schema = PTEC_PT2E "quantize_per_channel_group(Tensor input, Tensor scales, Tensor zero_points" PTEC_LIMITS
                         ", int group_size=128) -> Tensor",
     .decompose = quantize},
    {.schema = PTEC_PT2E "dequantize_per_tensor(Tensor input, float scale, int zero_point" PTEC_LIMITS
                         ", *, ScalarType? out_dtype=None) -> Tensor",
     .decompose = dequantize},
    {.schema = PTEC_PT2E "dequantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point" PTEC_LIMITS
                         ", *, ScalarType? out_dtype=None) -> Tensor",
     .decompose = dequantize},
    {.schema = PTEC_PT2E "dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points" PTEC_LIMITS
                         ", ScalarType output_dtype=f32) -> Tensor",
     .decompose = dequantize},
    {.schema = PTEC_PT2E "dequantize_per_channel(Tensor input, Tensor scales, Tensor? zero_points, int axis" PTEC_LIMITS
                         ", *, ScalarType? out_dtype=None) -> Tensor",
     .decompose = dequantize},
    {.schema = PTEC_PT2E "dequantize_per_channel_group(Tensor input, Tensor scales, Tensor? zero_points" PTEC_LIMITS
                         ", int group_size=128, ScalarType output_dtype=f32) -> Tensor",
     .decompose = dequantize},
    {.schema = PTEC_PT2E "choose_qparams.tensor(Tensor input, int quant_min, int quant_max, float eps, ScalarType "
                         "dtype) -> (Tensor, Tensor)",
     .traits = Late,
     .decompose = choosePerTensor},
    {.schema = PTEC_PT2E "choose_qparams_per_token_asymmetric(Tensor input, ScalarType dtype) -> (Tensor, Tensor)",
     .traits = Late,
     .decompose = choosePerToken},
};

#undef PTEC_LIMITS
#undef PTEC_PT2E

}  // namespace

std::span<const OpDef> quantizedOps() { return kQuantized; }

}  // namespace ptec
