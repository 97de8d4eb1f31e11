// Attention, computed a few rows of queries at a time so that the scores never leave the cache.
#include <cmath>

#include "cpu/packed_matrix.h"
#include "cpu/patterns/attention.h"
#include "cpu/steps/steps.h"
#include "cpu/strided_matrices.h"
#include "cpu/visible_keys.h"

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

/// The heads of a group share their keys and values, so their queries are taken together: a group's row r is row
/// r / groupHeads of its head r % groupHeads.
class AttentionStep final : public Step {
 public:
  AttentionStep(Engine& engine, const AttentionMatch& match)
      : Step("Attention", inputsOf(match), {match.result.stored}), engine_(engine), match_(match), visible_(engine) {}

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

  uint64_t prepare(Tensors tensors) override {
    constexpr size_t kMostRowsInPlace = 8;
    if (match_.mask) visible_.prepare(tensors[match_.mask->id]);
    size_t groups = keys_.count();
    groupHeads_ = queries_.count() / groups;
    groupRows_ = groupHeads_ * queries_.rows;
    packs_ = groupRows_ > kMostRowsInPlace || keys_.rowStride != 1 || values_.columnStride != 1;
    // Each part packs its group's keys and values again, so groups are cut up only if the threads need that.
    size_t parts = groups % engine_.threads == 0 ? 1 : divideUp(4 * engine_.threads, groups);
    partRows_ = roundUp(divideUp(groupRows_, parts), kBlockRows);
    scoreStride_ = engine_.padded(keys_.columns);
    uint64_t blockFloats = uint64_t{kBlockRows} * (scoreStride_ + engine_.padded(keys_.rows) + resultStride());
    uint64_t packedFloats = uint64_t{keys_.rows} * scoreStride_ + uint64_t{values_.rows} * resultStride();
    threadFloats_ = narrow<size_t>(blockFloats + (packs_ ? packedFloats : 0));
    return checkedMul<uint64_t>(threadFloats_, engine_.threads * sizeof(float));
  }

  void run(Tensors tensors, void* scratch) override {
    if (match_.mask)
      visible_.find(tensors[match_.mask->id], tensors[match_.keys.stored], tensors[match_.values.stored]);
    size_t parts = divideUp(groupRows_, partRows_);
    engine_.parallel(keys_.count() * parts, [&](size_t task, size_t thread) {
      size_t top = task % parts * partRows_;
      Rows part{.group = task / parts, .top = top, .count = std::min(partRows_, groupRows_ - top)};
      attendPart(tensors, part, static_cast<float*>(scratch) + thread * threadFloats_);
    });
  }

 private:
  static constexpr size_t kBlockRows = 24;

  struct Rows {
    size_t group, top, count;
  };
  /// What the blocks of one part share.
  struct Part {
    PackedMatrix keys, values;
    /// Room for a block of each.
    float *queries, *scores, *results;
  };

  size_t resultStride() const { return engine_.padded(values_.columns); }
  /// Where row `i` of `rows` starts in a tensor that has a matrix for each head.
  size_t offsetOf(const StridedMatrices& matrices, const Rows& rows, size_t i) const {
    size_t row = rows.top + i;
    return matrices.offsets[rows.group * groupHeads_ + row % groupHeads_] + row / groupHeads_ * matrices.rowStride;
  }

  /// Whether the operations that were matched are still attention at the present sizes.
  bool patternHolds(Tensors tensors) const {
    size_t heads = queries_.count(), rows = queries_.rows, depth = queries_.columns;
    size_t groups = keys_.count(), length = keys_.columns, width = values_.columns;
    auto allHoldMatrices = [&](std::span<const TensorId> chain, size_t columns) {
      return std::ranges::all_of(chain, [&](TensorId id) {
        const Tensor& tensor = tensors[id];
        return tensor.size(-1) == columns && tensor.size(-2) == rows &&
               tensor.numel() == uint64_t{heads} * rows * columns;
      });
    };
    if (length == 0 || depth == 0 || groups == 0 || heads % groups != 0) return false;
    for (auto [left, right] : {match_.keyOperands, match_.valueOperands}) {
      const Dims& shared = tensors[right].sizes;
      if (!sharesOnlyRightSide(tensors[left].sizes, shared) || shared.product(0, shared.size() - 2) != groups)
        return false;
    }
    if (!keys_.hasShape(groups, depth, length) || !values_.hasShape(groups, length, width)) return false;
    if (!result_.hasShape(heads, rows, width)) return false;
    if (!allHoldMatrices(match_.scores, length) || !allHoldMatrices(match_.products, width)) return false;
    return !match_.mask || tensors[match_.mask->id].size(-1) == length;
  }

  size_t visibleKeys(const Rows& rows) const {
    if (!match_.mask) return keys_.columns;
    size_t most = 0;
    for (size_t i = 0; i < rows.count; ++i) most = std::max(most, visible_.countFor(offsetOf(mask_, rows, i)));
    return most;
  }

  void attendPart(Tensors tensors, const Rows& rows, float* memory) const {
    size_t visible = visibleKeys(rows);
    Part part{.keys = {.kernels = &engine_.kernels,
                       .depth = keys_.rows,
                       .columns = visible,
                       .data = keys_.row(tensors[match_.keys.stored], rows.group, 0)},
              .values = {.kernels = &engine_.kernels,
                         .depth = visible,
                         .columns = values_.columns,
                         .data = values_.row(tensors[match_.values.stored], rows.group, 0),
                         .layout = PackedMatrix::Layout::ByRow,
                         .rowStride = values_.rowStride},
              .queries = memory};
    part.results = part.queries + kBlockRows * engine_.padded(keys_.rows);
    part.scores = part.results + kBlockRows * resultStride();
    if (packs_) {
      float* packed = part.scores + kBlockRows * scoreStride_;
      pack(part.keys, keys_, packed);
      pack(part.values, values_, packed + part.keys.size());
    }
    for (size_t top = 0; top < rows.count; top += kBlockRows) {
      attendBlock(tensors, {rows.group, rows.top + top, std::min(kBlockRows, rows.count - top)}, part);
    }
  }

  static void pack(PackedMatrix& matrix, const StridedMatrices& source, float* memory) {
    for (size_t panel = 0; panel < matrix.panels().count(); ++panel) {
      matrix.packPanel(panel, matrix.data, source.rowStride, source.columnStride, memory);
    }
    matrix.data = memory;
    matrix.layout = PackedMatrix::Layout::Panels;
  }

  void score(Tensors tensors, const Rows& rows, const Part& part, size_t visible) const {
    size_t depth = keys_.rows;
    for (size_t i = 0; i < rows.count; ++i) {
      const float* query = tensors[match_.queries.stored].as<float>() + offsetOf(queries_, rows, i);
      std::copy_n(query, depth, part.queries + i * depth);
    }
    if (packs_) {
      part.keys.multiply(
          {.a = part.queries, .aStride = depth, .count = rows.count, .c = part.scores, .cStride = scoreStride_},
          /*first=*/0, divideUp(visible, engine_.kernels.panelWidth), /*buffer=*/nullptr);
      return;
    }
    engine_.kernels.scoreKeys({.queries = part.queries,
                               .keys = part.keys.data,
                               .queryCount = rows.count,
                               .keyCount = visible,
                               .keyStride = keys_.columnStride,
                               .depth = depth,
                               .scores = part.scores,
                               .scoreStride = scoreStride_});
  }

  void attendBlock(Tensors tensors, const Rows& rows, const Part& part) const {
    size_t visible = visibleKeys(rows), width = values_.columns;
    score(tensors, rows, part, visible);
    std::array<float, kBlockRows> normalizers;
    for (size_t i = 0; i < rows.count; ++i) {
      const float* mask = match_.mask ? tensors[match_.mask->id].as<float>() + offsetOf(mask_, rows, i) : nullptr;
      float* row = part.scores + i * scoreStride_;
      normalizers[i] = engine_.kernels.exponentiate(row, row, visible, match_.scale, mask);
    }
    auto weighValues = [&](size_t first, size_t count) {
      part.values.multiply({.a = part.scores + first * scoreStride_,
                            .aStride = scoreStride_,
                            .count = count,
                            .c = part.results + first * resultStride(),
                            .cStride = resultStride(),
                            .depthLimit = visible});
    };
    weighValues(0, rows.count);

    std::array<float, kBlockRows> peaks;
    engine_.kernels.findPeaks(part.results, rows.count, resultStride(), width, peaks.data());
    for (size_t i = 0; i < rows.count; ++i) {
      if (!std::isfinite(peaks[i])) {
        // Scaling the weights instead takes longer, but overflows only where the unfused operations would.
        float* weights = part.scores + i * scoreStride_;
        scale(weights, weights, visible, std::exchange(normalizers[i], 1));
        weighValues(i, 1);
      }
      float* result = tensors[match_.result.stored].as<float>() + offsetOf(result_, rows, i);
      scale(part.results + i * resultStride(), result, width, normalizers[i]);
      if (!match_.rowFactor) continue;
      float factor = tensors[match_.rowFactor->id].as<float>()[offsetOf(rowFactors_, rows, i)];
      if (factor != 1) scale(result, result, width, factor);
    }
  }

  void scale(const float* x, float* y, size_t count, float factor) const {
    engine_.kernels.combine({.arithmetic = Arithmetic::Multiply,
                             .left = {.first = x, .columnStride = 1},
                             .right = {.first = &factor},
                             .result = y,
                             .rows = 1,
                             .columns = count});
  }

  Engine& engine_;
  AttentionMatch match_;
  VisibleKeys visible_;
  StridedMatrices queries_, keys_, values_, result_, mask_, rowFactors_;
  /// A few queries read the keys and values where they lie.
  bool packs_ = false;
  size_t groupHeads_ = 0, groupRows_ = 0, partRows_ = 0, scoreStride_ = 0, threadFloats_ = 0;
};

}  // namespace

StepPtr matchAttentionStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (!engine.own.otherFloats) return nullptr;
  std::optional<AttentionMatch> match = matchAttention(uses, last.output());
  return match ? std::make_unique<AttentionStep>(engine, *match) : nullptr;
}

}  // namespace ptec::cpu
