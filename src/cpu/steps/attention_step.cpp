#include <cmath>

#include "cpu/matrix.h"
#include "cpu/matrix_layout.h"
#include "cpu/patterns/attention.h"
#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

MatrixLayout layoutOf(const MatrixBatch& batch, Tensors tensors) {
  const Dims& stored = tensors[batch.stored].sizes;
  Dims order = batch.permutation, all = contiguousStrides(stored), sizes, strides;
  if (batch.isTransposed) std::swap(order[order.size() - 1], order[order.size() - 2]);
  for (int64_t dim : order) {
    sizes.push_back(stored[dim]);
    strides.push_back(all[dim]);
  }
  return {sizes, strides};
}

MatrixLayout layoutOf(const Broadcast& broadcast, Tensors tensors) {
  const Dims& sizes = tensors[broadcast.against].sizes;
  return {sizes, broadcastStrides(tensors[broadcast.value].sizes, sizes.size())};
}

std::vector<int> inputsOf(const AttentionMatch& match) {
  std::vector inputs{match.queries.stored, match.keys.stored, match.values.stored};
  if (match.mask) inputs.push_back(match.mask->value);
  if (match.rowFactor) inputs.push_back(match.rowFactor->value);
  return inputs;
}

class AttentionStep final : public Step {
 public:
  AttentionStep(Engine& engine, const AttentionMatch& match)
      : Step("Attention", inputsOf(match), {match.result.stored}), engine_(engine), match_(match) {}

  bool fits(Tensors tensors) const override {
    MatrixLayout queries = layoutOf(match_.queries, tensors), keys = layoutOf(match_.keys, tensors),
                 values = layoutOf(match_.values, tensors);
    size_t heads = queries.offsets.size(), rows = queries.rows, length = keys.columns, width = values.columns;
    auto holdMatrices = [&](std::span<const int> chain, size_t columns) {
      return std::ranges::all_of(chain, [&](int value) {
        const Tensor& tensor = tensors[value];
        return tensor.size(-1) == columns && tensor.size(-2) == rows &&
               tensor.numel() == uint64_t{heads} * rows * columns;
      });
    };
    return length > 0 && queries.columns > 0 && keys.is(heads, queries.columns, length) &&
           values.is(heads, length, width) && layoutOf(match_.result, tensors).is(heads, rows, width) &&
           holdMatrices(match_.scores, length) && holdMatrices(match_.products, width) &&
           (!match_.mask || tensors[match_.mask->value].size(-1) == length);
  }

  uint64_t prepare(Tensors tensors) override {
    queries_ = layoutOf(match_.queries, tensors);
    keys_ = layoutOf(match_.keys, tensors);
    values_ = layoutOf(match_.values, tensors);
    result_ = layoutOf(match_.result, tensors);
    if (match_.mask) mask_ = layoutOf(*match_.mask, tensors);
    if (match_.rowFactor) factor_ = layoutOf(*match_.rowFactor, tensors);
    // Each part packs its head's keys and values again, so heads are cut up only if the threads need that.
    size_t heads = queries_.offsets.size();
    size_t parts = heads % engine_.threads == 0 ? 1 : divideUp(4 * engine_.threads, heads);
    partRows_ = divideUp(divideUp(queries_.rows, parts), kBlockRows) * kBlockRows;
    scoreStride_ = engine_.padded(keys_.columns);
    threadFloats_ = narrow<size_t>(uint64_t{keys_.rows + kBlockRows} * scoreStride_ +
                                   uint64_t{values_.rows} * engine_.padded(values_.columns));
    return checkedMul<uint64_t>(threadFloats_, engine_.threads * sizeof(float));
  }

  void run(Tensors tensors, void* scratch) override {
    size_t parts = divideUp(queries_.rows, partRows_);
    engine_.parallel(queries_.offsets.size() * parts, [&](size_t task, size_t thread) {
      size_t head = task / parts, top = task % parts * partRows_, bottom = std::min(top + partRows_, queries_.rows);
      float* memory = static_cast<float*>(scratch) + thread * threadFloats_;
      size_t visible = visibleKeys(tensors, head, top, bottom);
      PackedMatrix keys =
          pack({&engine_.kernels, keys_.rows, visible}, keys_, tensors[match_.keys.stored], head, memory);
      PackedMatrix values = pack({&engine_.kernels, visible, values_.columns}, values_, tensors[match_.values.stored],
                                 head, memory += keys.size());
      float* scores = memory + values.size();
      for (size_t row = top; row < bottom; row += kBlockRows) {
        attend(tensors, head, row, std::min(kBlockRows, bottom - row), keys, values, scores);
      }
    });
  }

 private:
  static constexpr size_t kBlockRows = 48;

  /// Leaves out the last keys if the mask hides them from all these rows, as it does the unused part of a cache.
  size_t visibleKeys(Tensors tensors, size_t head, size_t top, size_t bottom) const {
    if (!match_.mask) return keys_.columns;
    size_t visible = 1;
    for (size_t row = bottom; row-- > top;) {
      const float* mask = mask_.row(tensors[match_.mask->value], head, row);
      size_t end = keys_.columns;
      while (end > visible && mask[end - 1] == -kUnbounded) --end;
      visible = end;
    }
    size_t hidden = keys_.columns - visible;
    // A NaN or an infinity shows through any mask.
    bool canSkip = isModest(keys_.row(tensors[match_.keys.stored], head, 0) + visible * keys_.columnStride,
                            {hidden, keys_.columnStride}, {keys_.rows, keys_.rowStride}) &&
                   isModest(values_.row(tensors[match_.values.stored], head, visible), {hidden, values_.rowStride},
                            {values_.columns, values_.columnStride});
    return canSkip ? visible : keys_.columns;
  }

  struct Extent {
    size_t count, stride;
  };

  /// Whether a matrix holds only numbers that are far from overflowing.
  bool isModest(const float* first, Extent outer, Extent inner) const {
    if (outer.stride < inner.stride) std::swap(outer, inner);
    size_t run = inner.stride == 1 ? inner.count : 1;
    for (size_t i = 0; i < outer.count; ++i) {
      for (size_t j = 0; j < inner.count; j += run) {
        if (!(engine_.peak(first + i * outer.stride + j * inner.stride, run) < 0x1p48F)) return false;
      }
    }
    return true;
  }

  static PackedMatrix pack(PackedMatrix matrix, const MatrixLayout& layout, const Tensor& tensor, size_t head,
                           float* memory) {
    for (size_t panel = 0; panel < matrix.panelCount(); ++panel) {
      matrix.packPanel(panel, layout.row(tensor, head, 0), layout.rowStride, layout.columnStride, memory);
    }
    matrix.data = memory;
    return matrix;
  }

  void attend(Tensors tensors, size_t head, size_t top, size_t count, const PackedMatrix& keys,
              const PackedMatrix& values, float* scores) const {
    keys.multiply({queries_.row(tensors[inputs[0]], head, top), queries_.rowStride, count, scores, scoreStride_});
    std::array<float, kBlockRows> factors;
    for (size_t i = 0; i < count; ++i) {
      const float* mask = match_.mask ? mask_.row(tensors[match_.mask->value], head, top + i) : nullptr;
      float* row = scores + i * scoreStride_;
      factors[i] = engine_.kernels.exponentiate(row, row, keys.columns, match_.scale, mask);
    }
    float* result = result_.row(tensors[outputs[0]], head, top);
    values.multiply({scores, scoreStride_, count, result, result_.rowStride});
    std::array<float, kBlockRows> peaks;
    engine_.kernels.findPeaks(result, count, result_.rowStride, values.columns, peaks.data());
    for (size_t i = 0; i < count; ++i) {
      float *weights = scores + i * scoreStride_, *row = result + i * result_.rowStride;
      if (std::isfinite(peaks[i])) {
        scale(row, values.columns, factors[i]);
      } else {
        // Scaling the weights instead takes longer, but overflows only where the graph does.
        scale(weights, keys.columns, factors[i]);
        values.multiply({weights, scoreStride_, 1, row, result_.rowStride});
      }
      if (match_.rowFactor) scale(row, values.columns, *factor_.row(tensors[match_.rowFactor->value], head, top + i));
    }
  }

  static void scale(float* row, size_t count, float factor) {
    for (float& x : std::span(row, count)) x *= factor;
  }

  Engine& engine_;
  AttentionMatch match_;
  MatrixLayout queries_, keys_, values_, result_, mask_, factor_;
  size_t partRows_ = 0, scoreStride_ = 0, threadFloats_ = 0;
};

}  // namespace

StepPtr makeAttentionStep(Engine& engine, const AttentionMatch& attention) {
  return std::make_unique<AttentionStep>(engine, attention);
}

}  // namespace ptec::xnn::run
