// A fully connected layer or a convolution with integer weights, as one matrix product.
#include <cmath>

#include "cpu/integer/block_multiplier.h"
#include "cpu/product_blocks.h"
#include "cpu/steps/integer_steps.h"
#include "cpu/window_rows.h"
#include "support/math.h"

namespace ptec::cpu {
namespace {

class IntegerProductStep final : public Step {
 public:
  IntegerProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue,
                     const IntegerMatrix& weights)
      : Step(epilogue.stepName(toString(op.kind)), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        sums_(op.output()),
        epilogue_(epilogue),
        weights_(weights),
        results_(engine, graph, op, epilogue, weights.weightSums.data(), weights.product->shift),
        windows_(engine.kernels, op, sizeof(int8_t)),
        takesFloats_(graph.tensors[op.inputs[0]].dtype == DataType::F32) {}

  uint64_t prepare(Tensors tensors) override {
    constexpr size_t kCachedSums = 4 << 10, kFewestColumns = 64;
    const Panels& panels = weights_.panels;
    epilogue_.checkSizes(tensors, sums_);
    rows_ = tensors[outputs[0]].numel() / panels.columns;
    blocks_ = ProductBlocks({.rows = rows_,
                             .depth = weights_.depth,
                             .panels = panels,
                             .tileRows = engine_.integers.tileRows,
                             .rowBytes = weights_.rowWords() * sizeof(Word),
                             .copiesRows = true},
                            engine_.threads);
    uint64_t rows = blocks_.mostRows();
    stripPanels_ =
        std::min(divideUp(std::max<size_t>(kCachedSums / rows, kFewestColumns), panels.width), panels.count());
    multiplierWords_ = narrow<size_t>(BlockMultiplier::scratchWords(weights_, rows));
    // The windows, or the scales of floats, come after the sums.
    uint64_t rowBytes =
        sumStride() * sizeof(int32_t) + (windows_.isNeeded() ? windows_.stride() : sizeof(ScaleAndZero));
    threadBytes_ = narrow<size_t>(alignUp(multiplierWords_ * sizeof(Word) + rows * rowBytes + kReadSlack, kCacheLine));
    return checkedMul<uint64_t>(threadBytes_, engine_.threads);
  }

  void run(Tensors tensors, void* scratch) override {
    blocks_.forEach(engine_, 0, rows_, [&](const ProductBlocks::Block& block, size_t thread) {
      runBlock(tensors, block, reinterpret_cast<Word*>(static_cast<uint8_t*>(scratch) + thread * threadBytes_));
    });
  }

 private:
  size_t sumStride() const { return stripPanels_ * weights_.panels.width; }

  void runBlock(Tensors tensors, const ProductBlocks::Block& block, Word* scratch) const {
    const Panels& panels = weights_.panels;
    BlockMultiplier multiplier(engine_.integers, weights_, block.rows, scratch);
    auto* sums = reinterpret_cast<int32_t*>(scratch + multiplierWords_);
    InputScales scales = takeRows(tensors, block, multiplier, sums + block.rows * sumStride());
    for (size_t first = block.firstPanel; first < block.endPanel; first += stripPanels_) {
      size_t end = std::min(first + stripPanels_, block.endPanel);
      for (size_t panel = first; panel < end; ++panel) {
        multiplier.multiply(panel, sums + panels.left(panel - first), sumStride());
      }
      size_t columns = std::min(panels.left(end), panels.columns) - panels.left(first);
      results_.store(tensors, scales, {sums, sumStride(), block.rows, columns, weights_.hasFloatSums}, block.top,
                     panels.left(first));
    }
  }

  InputScales takeRows(Tensors tensors, const ProductBlocks::Block& block, const BlockMultiplier& multiplier,
                       void* spare) const {
    const Tensor& input = tensors[inputs[0]];
    size_t depth = weights_.depth;
    if (takesFloats_) {
      auto* scales = static_cast<ScaleAndZero*>(spare);
      for (size_t row = 0; row < block.rows; ++row) {
        scales[row] = {roundToShorts(input.as<float>() + (block.top + row) * depth, multiplier.row(row)), 0};
      }
      return {.first = scales, .rowsPerScale = 1, .firstRow = block.top};
    }
    if (windows_.isNeeded()) {
      windows_.gather(input, tensors[sums_].sizes, block.top, block.rows, static_cast<uint8_t*>(spare),
                      [&](size_t image) { return results_.paddingOf(tensors, image); });
      multiplier.takeSteps(static_cast<const int8_t*>(spare), windows_.stride());
    } else {
      multiplier.takeSteps(input.as<int8_t>() + block.top * depth, depth);
    }
    return results_.inputScales(tensors);
  }

  /// Uses as many of the 16 bits as no sum can overflow with, and returns the scale.
  float roundToShorts(const float* x, Word* row) const {
    int64_t largestStep = std::min<int64_t>(INT32_MAX / std::max<int64_t>(weights_.largestNorm, 1), INT16_MAX) - 1;
    float peak = engine_.peak(x, weights_.depth);
    float scale = std::max(peak / static_cast<float>(largestStep), std::numeric_limits<float>::min());
    engine_.integers.quantizeToShorts(x, weights_.depth, 1 / scale, row);
    return std::isfinite(peak) ? scale : math::kNaN;
  }

  Engine& engine_;
  TensorId sums_;
  EpilogueMatch epilogue_;
  const IntegerMatrix& weights_;
  IntegerResults results_;
  WindowRows windows_;
  bool takesFloats_;
  ProductBlocks blocks_;
  /// The sums of a strip of `stripPanels_` panels are turned into results together.
  size_t rows_ = 0, stripPanels_ = 0, multiplierWords_ = 0, threadBytes_ = 0;
};

}  // namespace

StepPtr makeIntegerStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  using Use = IntegerMatrix::Use;
  std::optional<LayerInput> input = integerLayerInput(graph, op);
  if (!input || (input == LayerInput::Float && !engine.integers.shortsBeatFloats)) return nullptr;
  if (op.kind == OpKind::DepthwiseConvolution) return makeIntegerDepthwiseStep(engine, graph, op, epilogue);
  if (!op.isOneProduct()) return nullptr;

  Use use = input == LayerInput::Float ? Use::Shorts : Use::Steps;
  if (gainsFromIntegerWinograd(engine, graph, op)) use = Use::Winograd;
  const IntegerMatrix& weights = IntegerMatrix::of(engine, graph.tensors[op.inputs[1]], use);
  if (use == Use::Winograd) {
    if (StepPtr step = makeIntegerWinogradStep(engine, graph, op, epilogue, weights)) return step;
  }
  return std::make_unique<IntegerProductStep>(engine, graph, op, epilogue, weights);
}

}  // namespace ptec::cpu
