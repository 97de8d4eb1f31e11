#include "cpu/integer/integer_layer.h"

#include <cmath>

#include "cpu/integer/quantized_rows.h"

namespace ptec::cpu {
namespace {

/// The longer a sum of 16-bit steps, the fewer of their bits fit an int32.
constexpr int64_t kLongestSumOfShorts = 8192;
/// Kernels read whole runs of steps, which may end this far past the last column.
constexpr size_t kSpareColumns = 16;

ScaleAndZero scaleOf(const TensorInfo& tensor) { return {tensor.quantization.scale, tensor.quantization.zeroPoint}; }

/// The step that a bound comes to.
int32_t stepOf(float bound, ScaleAndZero scale) {
  float step = bound / scale.scale + static_cast<float>(scale.zeroPoint);
  return static_cast<int32_t>(std::nearbyint(std::clamp<float>(step, INT8_MIN, INT8_MAX)));
}

/// In the fixed-point numbers that XNNPACK uses, so that the stock runtime rounds the same way.
StepSum stepSumOf(ScaleAndZero own, ScaleAndZero other, ScaleAndZero result, const EpilogueMatch& bounds) {
  constexpr int kFactorBits = 20;
  float ownRatio = own.scale / result.scale, otherRatio = other.scale / result.scale;
  int shift = kFactorBits - std::ilogb(std::max(ownRatio, otherRatio));
  auto factorOf = [&](float ratio) { return static_cast<int32_t>(std::nearbyint(std::ldexp(ratio, shift))); };
  return {.ownFactor = factorOf(ownRatio),
          .otherFactor = factorOf(otherRatio),
          .offset = (1 << (shift - 1)) - factorOf(ownRatio) * own.zeroPoint - factorOf(otherRatio) * other.zeroPoint,
          .shift = shift,
          .zeroPoint = result.zeroPoint,
          .min = stepOf(bounds.min, result),
          .max = stepOf(bounds.max, result)};
}

bool isInt8Filter(const TensorInfo& filter, int channelDim) {
  if (filter.dtype == DataType::QInt8) return filter.quantization.zeroPoint == 0;
  return filter.dtype == DataType::QCInt8 && filter.quantization.channelDim == channelDim;
}

bool isInt4Filter(const TensorInfo& filter) {
  if (filter.dtype == DataType::QBInt4) return filter.quantization.groupSize % kNibbleGroup == 0;
  return filter.dtype == DataType::QCInt4 && filter.sizes.size() == 2 && filter.quantization.channelDim == 0;
}

}  // namespace

bool hasFixedScale(const TensorInfo& tensor) {
  const QuantizationParams& q = tensor.quantization;
  bool isUsable = std::isnormal(q.scale) && q.scale > 0 && q.zeroPoint >= INT8_MIN && q.zeroPoint <= INT8_MAX;
  return tensor.dtype == DataType::QInt8 && isUsable;
}

bool isFusibleStepSum(const Subgraph& graph, const Operation& sum) {
  const TensorInfo& result = graph.tensors[sum.output()];
  return hasFixedScale(result) && std::ranges::all_of(sum.inputs, [&](TensorId id) {
           const TensorInfo& term = graph.tensors[id];
           float ratio = term.quantization.scale / result.quantization.scale;
           return hasFixedScale(term) && term.sizes == result.sizes && ratio >= 0x1p-10F && ratio < 0x1p8F;
         });
}

std::optional<LayerInput> integerLayerInput(const Subgraph& graph, const Operation& op) {
  const TensorInfo &input = graph.tensors[op.inputs[0]], &filter = graph.tensors[op.inputs[1]];
  const TensorInfo& result = graph.tensors[op.output()];
  if (op.transposesWeights) return std::nullopt;
  bool hasInt8Filter = isInt8Filter(filter, op.kind == OpKind::DepthwiseConvolution ? 3 : 0);
  auto biasIs = [&](DataType dtype) { return !op.hasBias() || graph.tensors[op.inputs[2]].dtype == dtype; };

  if (hasFixedScale(input) && hasFixedScale(result) && hasInt8Filter) {
    return biasIs(DataType::QInt32) || biasIs(DataType::QCInt32) ? std::optional(LayerInput::Static) : std::nullopt;
  }
  if (result.dtype != DataType::F32 || !biasIs(DataType::F32) || !op.isOneProduct()) return std::nullopt;
  bool isLinear = op.kind == OpKind::FullyConnected;
  if (input.dtype == DataType::F32 && isLinear && hasInt8Filter && graph.mayRoundInputs)
    return input.sizes.back() <= kLongestSumOfShorts ? std::optional(LayerInput::Float) : std::nullopt;
  bool scalesWholeRows = isLinear ? input.quantization.rowDims >= 1 : input.quantization.rowDims == 3;
  bool isDynamic = input.dtype == DataType::QDInt8 && scalesWholeRows && (hasInt8Filter || isInt4Filter(filter));
  return isDynamic ? std::optional(LayerInput::Dynamic) : std::nullopt;
}

std::vector<int32_t> integerBias(const Subgraph& graph, const Operation& op, size_t channels) {
  std::vector<int32_t> bias(channels);
  if (!op.hasBias()) return bias;
  Blob stored = graph.tensors[op.inputs[2]].contents.value().read();
  std::memcpy(bias.data(), stored.data(), channels * sizeof(int32_t));
  return bias;
}

IntegerResults::IntegerResults(Engine& engine, const Subgraph& graph, const Operation& op,
                               const EpilogueMatch& epilogue, const int32_t* weightSums, int32_t shift)
    : engine_(engine),
      epilogue_(epilogue),
      input_(op.inputs[0]),
      columns_(graph.tensors[op.output()].sizes.back()),
      weightSums_(weightSums),
      shift_(shift),
      rowDims_(graph.tensors[input_].quantization.rowDims) {
  std::vector<float> scales = channelScales(graph.tensors[op.inputs[1]], columns_);
  scales.resize(columns_ + kSpareColumns);
  if (graph.tensors[input_].dtype != DataType::QInt8) {
    scales_ = engine.weightArena.copyOf(scales);
    bias_ = engine.biasOf(graph, op, columns_);
    return;
  }

  ScaleAndZero input = scaleOf(graph.tensors[input_]), result = scaleOf(graph.tensors[op.output()]);
  const TensorInfo& output = graph.tensors[epilogue.output];
  static_ = {.input = input,
             .result = result,
             .min = stepOf(op.min, result),
             .max = stepOf(op.max, result),
             .givesFloats = output.dtype == DataType::F32};
  if (epilogue.operand && !static_->givesFloats)
    static_->sum = stepSumOf(result, scaleOf(graph.tensors[*epilogue.operand]), scaleOf(output), epilogue);
  for (float& scale : scales) scale = input.scale * scale / result.scale;
  scales_ = engine.weightArena.copyOf(scales);
  if (!weightSums) return;
  std::vector<int32_t> offsets = integerBias(graph, op, columns_);
  for (size_t i = 0; i < columns_; ++i) offsets[i] -= (input.zeroPoint + shift) * weightSums[i];
  offsets.resize(columns_ + kSpareColumns);
  static_->offsets = engine.weightArena.copyOf(offsets);
}

InputScales IntegerResults::inputScales(Tensors tensors) const {
  if (static_) return {&static_->input, SIZE_MAX};
  QuantizedRows rows(tensors[input_], rowDims_);
  return {rows.scales(), static_cast<size_t>(tensors[epilogue_.output].numel() / columns_ / rows.count)};
}

int32_t IntegerResults::paddingOf(Tensors tensors, size_t image) const {
  return static_ ? static_->input.zeroPoint : QuantizedRows(tensors[input_], rowDims_).scales()[image].zeroPoint;
}

void IntegerResults::store(Tensors tensors, const InputScales& scales, const SumBlock& sums, size_t top,
                           size_t left) const {
  size_t offset = top * columns_ + left;
  if (static_) return storeStatic(tensors, sums, offset, left);
  float* first = tensors[epilogue_.output].as<float>() + offset;
  engine_.integers.storeFloats(sums, {.weightSums = weightSums_ + left,
                                      .rowScales = scales.first,
                                      .firstRow = top - scales.firstRow,
                                      .rowsPerScale = scales.rowsPerScale,
                                      .shift = shift_,
                                      .epilogue = offsetBy(epilogue_.bind(tensors, bias_, scales_), offset, left),
                                      .first = first,
                                      .stride = columns_});
  activate(first, sums);
}

void IntegerResults::storeStatic(Tensors tensors, const SumBlock& sums, size_t offset, size_t left) const {
  const IntegerKernels& kernels = engine_.integers;
  const Static& layer = *static_;
  const Tensor& output = tensors[epilogue_.output];
  // Steps that are only on their way to floats take the place of their sums.
  auto* steps = layer.givesFloats ? static_cast<int8_t*>(const_cast<void*>(sums.first)) : output.as<int8_t>() + offset;
  size_t stride = layer.givesFloats ? sums.stride * sizeof(int32_t) : columns_;
  kernels.storeSteps(sums, {.offsets = layer.offsets ? layer.offsets + left : nullptr,
                            .scales = scales_ + left,
                            .zeroPoint = layer.result.zeroPoint,
                            .min = layer.min,
                            .max = layer.max,
                            .first = steps,
                            .stride = stride});
  if (layer.sum) {
    const int8_t* other = tensors[epilogue_.operand.value()].as<int8_t>() + offset;
    kernels.addSteps(*layer.sum, steps, {other, columns_, sums.rows, sums.columns});
  }
  if (!layer.givesFloats) return;
  float* first = output.as<float>() + offset;
  Epilogue epilogue = offsetBy(epilogue_.bind(tensors, /*bias=*/nullptr), offset, left);
  kernels.dequantize({steps, stride, sums.rows, sums.columns}, layer.result, epilogue, first, columns_);
  activate(first, sums);
}

void IntegerResults::activate(float* first, const SumBlock& sums) const {
  engine_.kernels.activate(epilogue_.activation, first, first, sums.rows, columns_, sums.columns);
}

}  // namespace ptec::cpu
