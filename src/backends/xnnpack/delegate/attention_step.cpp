#include "backends/xnnpack/delegate/attention.h"
#include "backends/xnnpack/delegate/matrix.h"
#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

/// Where each matrix of a batch lies.
struct Layout {
  Layout() = default;
  Layout(const Dims& sizes, const Dims& strides) {
    int rank = sizes.size();
    rows = sizes[rank - 2];
    columns = sizes[rank - 1];
    rowStride = strides[rank - 2];
    columnStride = strides[rank - 1];
    for (int64_t matrix = 0; matrix < sizes.product(0, rank - 2); ++matrix) {
      int64_t offset = 0, rest = matrix;
      for (int d = rank - 3; d >= 0; rest /= sizes[d--]) offset += rest % sizes[d] * strides[d];
      offsets.push_back(offset);
    }
  }

  bool is(size_t count, size_t height, size_t width) const {
    return offsets.size() == count && rows == height && columns == width;
  }
  float* row(const Tensor& tensor, size_t matrix, size_t index) const {
    return tensor.as<float>() + offsets[matrix] + index * rowStride;
  }

  std::vector<size_t> offsets;
  size_t rows = 0, columns = 0, rowStride = 0, columnStride = 0;
};

Layout layoutOf(const MatrixBatch& batch, Tensors tensors) {
  const Dims& stored = tensors[batch.stored].sizes;
  Dims order = batch.permutation, all = contiguousStrides(stored), sizes, strides;
  if (batch.isTransposed) std::swap(order[order.size() - 1], order[order.size() - 2]);
  for (int64_t dim : order) {
    sizes.push_back(stored[dim]);
    strides.push_back(all[dim]);
  }
  return {sizes, strides};
}

Layout layoutOf(const Broadcast& broadcast, Tensors tensors) {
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

  uint64_t prepare(Tensors tensors) override {
    queries_ = layoutOf(match_.queries, tensors);
    keys_ = layoutOf(match_.keys, tensors);
    values_ = layoutOf(match_.values, tensors);
    result_ = layoutOf(match_.result, tensors);
    if (match_.mask) mask_ = layoutOf(*match_.mask, tensors);
    if (match_.rowFactor) factor_ = layoutOf(*match_.rowFactor, tensors);
    checkShapes(tensors);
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

  /// The pattern was matched on the largest sizes. A model whose dims vary in step keeps to it at all sizes.
  void checkShapes(Tensors tensors) const {
    size_t heads = queries_.offsets.size(), rows = queries_.rows, keys = keys_.columns, width = values_.columns;
    bool fits = keys > 0 && queries_.columns > 0 && keys_.is(heads, queries_.columns, keys) &&
                values_.is(heads, keys, width) && result_.is(heads, rows, width) &&
                (!match_.mask || mask_.columnStride == 1 || keys == 1);
    auto holds = [&](int value, size_t columns) {
      const Tensor& tensor = tensors[value];
      return tensor.size(-1) == columns && tensor.size(-2) == rows &&
             tensor.numel() == uint64_t{heads} * rows * columns;
    };
    for (int value : match_.scores) fits = fits && holds(value, keys);
    for (int value : match_.products) fits = fits && holds(value, width);
    check(fits, "attention cannot take the queries {}, keys {} and values {}", tensors[inputs[0]].sizes,
          tensors[inputs[1]].sizes, tensors[inputs[2]].sizes);
  }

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
    return visible;
  }

  static PackedMatrix pack(PackedMatrix matrix, const Layout& layout, const Tensor& tensor, size_t head,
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
      factors[i] = 1 / engine_.kernels.exponentiate(scores + i * scoreStride_, keys.columns, match_.scale, mask);
      if (match_.rowFactor) factors[i] *= *factor_.row(tensors[match_.rowFactor->value], head, top + i);
    }
    float* result = result_.row(tensors[outputs[0]], head, top);
    values.multiply({scores, scoreStride_, count, result, result_.rowStride});
    for (size_t i = 0; i < count; ++i) {
      float factor = factors[i];
      for (float& x : std::span(result + i * result_.rowStride, values.columns)) x *= factor;
    }
  }

  Engine& engine_;
  AttentionMatch match_;
  Layout queries_, keys_, values_, result_, mask_, factor_;
  size_t partRows_ = 0, scoreStride_ = 0, threadFloats_ = 0;
};

}  // namespace

StepPtr makeAttentionStep(Engine& engine, const AttentionMatch& attention) {
  return std::make_unique<AttentionStep>(engine, attention);
}

}  // namespace ptec::xnn::run
