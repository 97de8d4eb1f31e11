// Attention, computed a few rows of queries at a time so that the scores never leave the cache.
#include <cmath>

#include "cpu/packed_matrix.h"
#include "cpu/patterns/attention.h"
#include "cpu/steps/steps.h"
#include "cpu/strided_matrices.h"
#include "support/checked.h"

namespace ptec::cpu {
namespace {

StridedMatrices matricesOf(const MatrixBatch& batch, Tensors tensors) {
  const Dims& storedSizes = tensors[batch.stored].sizes;
  Dims storedStrides = contiguousStrides(storedSizes);
  Dims order = batch.permutation;
  if (batch.isTransposed) std::swap(order[order.size() - 1], order[order.size() - 2]);
  Dims sizes, strides;
  for (int64_t dim : order) {
    sizes.push_back(storedSizes[dim]);
    strides.push_back(storedStrides[dim]);
  }
  return {sizes, strides};
}

StridedMatrices matricesOf(const Broadcast& broadcast, Tensors tensors) {
  const Dims& sizes = tensors[broadcast.against].sizes;
  return {sizes, broadcastStrides(tensors[broadcast.id].sizes, sizes.size())};
}

std::vector<TensorId> inputsOf(const AttentionMatch& match) {
  std::vector inputs{match.queries.stored, match.keys.stored, match.values.stored};
  if (match.mask) inputs.push_back(match.mask->id);
  if (match.rowFactor) inputs.push_back(match.rowFactor->id);
  return inputs;
}

class AttentionStep final : public Step {
 public:
  AttentionStep(Engine& engine, const AttentionMatch& match)
      : Step("Attention", inputsOf(match), {match.result.stored}), engine_(engine), match_(match) {}

  bool acceptSizes(Tensors tensors) override {
    queries_ = matricesOf(match_.queries, tensors);
    keys_ = matricesOf(match_.keys, tensors);
    values_ = matricesOf(match_.values, tensors);
    result_ = matricesOf(match_.result, tensors);
    if (!patternHolds(tensors)) return false;
    if (match_.mask) mask_ = matricesOf(*match_.mask, tensors);
    if (match_.rowFactor) rowFactors_ = matricesOf(*match_.rowFactor, tensors);
    return true;
  }

  uint64_t prepare(Tensors /*tensors*/) override {
    // Each part packs its head's keys and values again, so heads are cut up only if the threads need that.
    size_t heads = queries_.count();
    size_t parts = heads % engine_.threads == 0 ? 1 : divideUp(4 * engine_.threads, heads);
    partRows_ = roundUp(divideUp(queries_.rows, parts), kBlockRows);
    scoreStride_ = engine_.padded(keys_.columns);
    uint64_t keyAndScoreFloats = uint64_t{keys_.rows + kBlockRows} * scoreStride_;
    uint64_t valueFloats = uint64_t{values_.rows} * engine_.padded(values_.columns);
    threadFloats_ = narrow<size_t>(keyAndScoreFloats + valueFloats);
    return checkedMul<uint64_t>(threadFloats_, engine_.threads * sizeof(float));
  }

  void run(Tensors tensors, void* scratch) override {
    size_t parts = divideUp(queries_.rows, partRows_);
    engine_.parallel(queries_.count() * parts, [&](size_t task, size_t thread) {
      size_t head = task / parts;
      size_t top = task % parts * partRows_;
      size_t bottom = std::min(top + partRows_, queries_.rows);
      size_t visible = visibleKeys(tensors, head, top, bottom);

      // A thread's scratch holds the packed keys, the packed values and one block of scores.
      float* keyMemory = static_cast<float*>(scratch) + thread * threadFloats_;
      PackedMatrix keys{.kernels = &engine_.kernels, .depth = keys_.rows, .columns = visible};
      pack(keys, keys_, tensors[match_.keys.stored], head, keyMemory);
      float* valueMemory = keyMemory + keys.size();
      PackedMatrix values{.kernels = &engine_.kernels, .depth = visible, .columns = values_.columns};
      pack(values, values_, tensors[match_.values.stored], head, valueMemory);
      float* scores = valueMemory + values.size();

      for (size_t row = top; row < bottom; row += kBlockRows) {
        attend(tensors, head, row, std::min(kBlockRows, bottom - row), keys, values, scores);
      }
    });
  }

 private:
  static constexpr size_t kBlockRows = 48;

  /// Whether the operations that were matched are still attention at the present sizes, with nothing broadcast but the
  /// mask and the row factor.
  bool patternHolds(Tensors tensors) const {
    size_t heads = queries_.count(), rows = queries_.rows, depth = queries_.columns;
    size_t length = keys_.columns, width = values_.columns;
    auto allHoldMatrices = [&](std::span<const TensorId> chain, size_t columns) {
      return std::ranges::all_of(chain, [&](TensorId id) {
        const Tensor& tensor = tensors[id];
        return tensor.size(-1) == columns && tensor.size(-2) == rows &&
               tensor.numel() == uint64_t{heads} * rows * columns;
      });
    };
    if (length == 0 || depth == 0) return false;
    if (!keys_.hasShape(heads, depth, length) || !values_.hasShape(heads, length, width)) return false;
    if (!result_.hasShape(heads, rows, width)) return false;
    if (!allHoldMatrices(match_.scores, length) || !allHoldMatrices(match_.products, width)) return false;
    return !match_.mask || tensors[match_.mask->id].size(-1) == length;
  }

  /// Leaves out the last keys if the mask hides them from all these rows, as it does the unused part of a cache.
  size_t visibleKeys(Tensors tensors, size_t head, size_t top, size_t bottom) const {
    if (!match_.mask) return keys_.columns;
    size_t visible = 1;
    // From the last row, which sees the most under a causal mask.
    for (size_t row = bottom; row > top; --row) {
      const float* mask = mask_.row(tensors[match_.mask->id], head, row - 1);
      size_t end = keys_.columns;
      while (end > visible && mask[end - 1] == -kUnbounded) --end;
      visible = end;
    }
    size_t hidden = keys_.columns - visible;
    const float* hiddenKeys = keys_.row(tensors[match_.keys.stored], head, 0) + visible * keys_.columnStride;
    const float* hiddenValues = values_.row(tensors[match_.values.stored], head, visible);
    // A NaN or an infinity shows through any mask.
    bool canSkip =
        isFarFromOverflow(hiddenKeys, {hidden, keys_.columnStride}, {keys_.rows, keys_.rowStride}) &&
        isFarFromOverflow(hiddenValues, {hidden, values_.rowStride}, {values_.columns, values_.columnStride});
    return canSkip ? visible : keys_.columns;
  }

  struct Extent {
    size_t count, stride;
  };

  /// Whether every element of a matrix is. NaN is not.
  bool isFarFromOverflow(const float* first, Extent outer, Extent inner) const {
    constexpr float kLimit = 0x1p48F;
    if (outer.stride < inner.stride) std::swap(outer, inner);
    size_t run = inner.stride == 1 ? inner.count : 1;
    for (size_t i = 0; i < outer.count; ++i) {
      for (size_t j = 0; j < inner.count; j += run) {
        bool isBelowLimit = engine_.peak(first + i * outer.stride + j * inner.stride, run) < kLimit;
        if (!isBelowLimit) return false;
      }
    }
    return true;
  }

  static void pack(PackedMatrix& matrix, const StridedMatrices& source, const Tensor& tensor, size_t head,
                   float* memory) {
    for (size_t panel = 0; panel < matrix.panels().count(); ++panel) {
      matrix.packPanel(panel, source.row(tensor, head, 0), source.rowStride, source.columnStride, memory);
    }
    matrix.data = memory;
  }

  /// Makes `count` rows of one head's result, from `top` on.
  void attend(Tensors tensors, size_t head, size_t top, size_t count, const PackedMatrix& keys,
              const PackedMatrix& values, float* scores) const {
    const float* queries = queries_.row(tensors[match_.queries.stored], head, top);
    keys.multiply({.a = queries, .aStride = queries_.rowStride, .count = count, .c = scores, .cStride = scoreStride_});

    std::array<float, kBlockRows> normalizers;
    for (size_t i = 0; i < count; ++i) {
      const float* mask = match_.mask ? mask_.row(tensors[match_.mask->id], head, top + i) : nullptr;
      float* row = scores + i * scoreStride_;
      normalizers[i] = engine_.kernels.exponentiate(row, row, keys.columns, match_.scale, mask);
    }
    float* result = result_.row(tensors[match_.result.stored], head, top);
    values.multiply({.a = scores, .aStride = scoreStride_, .count = count, .c = result, .cStride = result_.rowStride});

    std::array<float, kBlockRows> peaks;
    engine_.kernels.findPeaks(result, count, result_.rowStride, values.columns, peaks.data());
    for (size_t i = 0; i < count; ++i) {
      float* weights = scores + i * scoreStride_;
      float* row = result + i * result_.rowStride;
      if (std::isfinite(peaks[i])) {
        scale(row, values.columns, normalizers[i]);
      } else {
        // Scaling the weights instead takes longer, but overflows only where the unfused operations would.
        scale(weights, keys.columns, normalizers[i]);
        values.multiply({.a = weights, .aStride = scoreStride_, .count = 1, .c = row, .cStride = result_.rowStride});
      }
      if (match_.rowFactor) scale(row, values.columns, *rowFactors_.row(tensors[match_.rowFactor->id], head, top + i));
    }
  }

  static void scale(float* row, size_t count, float factor) {
    for (float& x : std::span(row, count)) x *= factor;
  }

  Engine& engine_;
  AttentionMatch match_;
  StridedMatrices queries_, keys_, values_, result_, mask_, rowFactors_;
  size_t partRows_ = 0, scoreStride_ = 0, threadFloats_ = 0;
};

}  // namespace

StepPtr matchAttentionStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (!engine.hasOwnProducts) return nullptr;
  std::optional<AttentionMatch> match = matchAttention(uses, last.output());
  return match ? std::make_unique<AttentionStep>(engine, *match) : nullptr;
}

}  // namespace ptec::cpu
