#include "cpu/attention.h"

#include <cmath>

#include "cpu/engine.h"

namespace ptec::cpu {
namespace {

constexpr size_t kAttentionBlockRows = 24, kMostRowsInPlace = 8;

void packInto(float* memory, PackedMatrix& matrix, const StridedMatrices& source) {
  for (size_t panel = 0; panel < matrix.panels().count(); ++panel)
    matrix.packPanel(panel, matrix.data, source.rowStride, source.columnStride, memory);
  matrix.data = memory;
  matrix.layout = PackedMatrix::Layout::Panels;
}

}  // namespace

Attention::Attention(const VectorKernels& kernels, const ThreadPool& threads, Layout layout)
    : kernels_(kernels),
      threads_(threads),
      layout_(std::move(layout)),
      groupHeads_(layout_.queries.count() / layout_.keys.count()),
      groupRows_(groupHeads_ * layout_.queries.rows),
      scoreStride_(roundUp(layout_.keys.columns, kernels.lanes)),
      resultStride_(roundUp(layout_.values.columns, kernels.lanes)),
      packs_(groupRows_ > kMostRowsInPlace || layout_.keys.rowStride != 1 || layout_.values.columnStride != 1) {
  // Each part packs its group's keys and values again, so groups are cut up only if the threads need that.
  size_t groups = layout_.keys.count(), depth = layout_.keys.rows;
  size_t parts = groups % threads.count() == 0 ? 1 : divideUp(4 * threads.count(), groups);
  partRows_ = roundUp(divideUp(groupRows_, parts), kAttentionBlockRows);
  uint64_t blockFloats = uint64_t{kAttentionBlockRows} * (scoreStride_ + roundUp(depth, kernels.lanes) + resultStride_);
  uint64_t packedFloats = uint64_t{depth} * scoreStride_ + uint64_t{layout_.values.rows} * resultStride_;
  threadFloats_ = narrow<size_t>(blockFloats + (packs_ ? packedFloats : 0));
}

uint64_t Attention::scratchBytes() const {
  return checkedMul<uint64_t>(threadFloats_, threads_.count() * sizeof(float));
}

void Attention::run(const Data& data, void* scratch) const {
  size_t parts = divideUp(groupRows_, partRows_);
  threads_.forEach(layout_.keys.count() * parts, [&](size_t task, size_t thread) {
    size_t top = task % parts * partRows_;
    Rows part{.group = task / parts, .top = top, .count = std::min(partRows_, groupRows_ - top)};
    attendPart(data, part, static_cast<float*>(scratch) + thread * threadFloats_);
  });
}

size_t Attention::offsetOf(const StridedMatrices& matrices, const Rows& rows, size_t i) const {
  return matrices.offsetOf(headOf(rows, i), rowOf(rows, i));
}

size_t Attention::mostVisibleKeys(const Data& data, const Rows& rows) const {
  size_t most = 0;
  for (size_t i = 0; i < rows.count; ++i) most = std::max(most, data.visibleKeys(headOf(rows, i), rowOf(rows, i)));
  return most;
}

void Attention::attendPart(const Data& data, const Rows& rows, float* memory) const {
  const StridedMatrices &keys = layout_.keys, &values = layout_.values;
  size_t visible = mostVisibleKeys(data, rows);
  Part part{.keys = {.kernels = &kernels_,
                     .depth = keys.rows,
                     .columns = visible,
                     .data = data.keys + keys.offsets[rows.group]},
            .values = {.kernels = &kernels_,
                       .depth = visible,
                       .columns = values.columns,
                       .data = data.values + values.offsets[rows.group],
                       .layout = PackedMatrix::Layout::ByRow,
                       .rowStride = values.rowStride},
            .queries = memory};
  part.results = part.queries + kAttentionBlockRows * roundUp(keys.rows, kernels_.lanes);
  part.scores = part.results + kAttentionBlockRows * resultStride_;
  if (packs_) {
    float* packed = part.scores + kAttentionBlockRows * scoreStride_;
    packInto(packed, part.keys, keys);
    packInto(packed + part.keys.size(), part.values, values);
  }
  for (size_t top = 0; top < rows.count; top += kAttentionBlockRows)
    attendBlock(data, {rows.group, rows.top + top, std::min(kAttentionBlockRows, rows.count - top)}, part);
}

void Attention::score(const Data& data, const Rows& rows, const Part& part, size_t visible) const {
  size_t depth = layout_.keys.rows;
  for (size_t i = 0; i < rows.count; ++i)
    std::copy_n(data.queries + offsetOf(layout_.queries, rows, i), depth, part.queries + i * depth);
  if (packs_) {
    part.keys.multiply(
        {.a = part.queries, .aStride = depth, .count = rows.count, .c = part.scores, .cStride = scoreStride_},
        /*first=*/0, divideUp(visible, kernels_.panelWidth), /*buffer=*/nullptr);
    return;
  }
  // The heads of a cache may be interleaved, which the processor's own prefetching does not follow.
  constexpr size_t kRun = 8, kKeysAhead = 2 * kRun;
  size_t keyStride = layout_.keys.columnStride;
  for (size_t first = 0; first < visible; first += kRun) {
    size_t count = std::min(kRun, visible - first);
    for (size_t key = first; key < first + count; ++key) {
      if (key + kKeysAhead < visible)
        prefetchBytes(part.keys.data + (key + kKeysAhead) * keyStride, depth * sizeof(float));
      prefetchBytes(part.values.data + key * part.values.rowStride, part.values.columns * sizeof(float));
    }
    kernels_.scoreKeys({.queries = part.queries,
                        .keys = part.keys.data + first * keyStride,
                        .queryCount = rows.count,
                        .keyCount = count,
                        .keyStride = keyStride,
                        .depth = depth,
                        .scores = part.scores + first,
                        .scoreStride = scoreStride_});
  }
}

void Attention::attendBlock(const Data& data, const Rows& rows, const Part& part) const {
  size_t visible = mostVisibleKeys(data, rows), width = layout_.values.columns;
  score(data, rows, part, visible);
  std::array<float, kAttentionBlockRows> normalizers;
  for (size_t i = 0; i < rows.count; ++i) {
    const float* mask = data.mask ? data.mask + offsetOf(layout_.mask, rows, i) : nullptr;
    float* row = part.scores + i * scoreStride_;
    size_t own = data.visibleKeys(headOf(rows, i), rowOf(rows, i));
    normalizers[i] = kernels_.exponentiate(row, row, own, layout_.scale, mask);
    std::fill(row + own, row + visible, 0.0F);
  }
  auto weighValues = [&](size_t first, size_t count) {
    part.values.multiply({.a = part.scores + first * scoreStride_,
                          .aStride = scoreStride_,
                          .count = count,
                          .c = part.results + first * resultStride_,
                          .cStride = resultStride_,
                          .depthLimit = visible});
  };
  weighValues(0, rows.count);

  std::array<float, kAttentionBlockRows> peaks;
  kernels_.findPeaks(part.results, rows.count, resultStride_, width, peaks.data());
  for (size_t i = 0; i < rows.count; ++i) {
    if (!std::isfinite(peaks[i])) {
      // Scaling the weights instead takes longer, but overflows only where the unfused operations would.
      float* weights = part.scores + i * scoreStride_;
      scale(weights, weights, visible, std::exchange(normalizers[i], 1));
      weighValues(i, 1);
    }
    float* result = data.result + offsetOf(layout_.result, rows, i);
    scale(part.results + i * resultStride_, result, width, normalizers[i]);
    float factor = data.rowFactors ? data.rowFactors[offsetOf(layout_.rowFactors, rows, i)] : 1;
    if (factor != 1) scale(result, result, width, factor);
  }
}

void Attention::scale(const float* x, float* y, size_t count, float factor) const {
  kernels_.combine({.arithmetic = Arithmetic::Multiply,
                    .left = {.first = x, .columnStride = 1},
                    .right = {.first = &factor},
                    .result = y,
                    .rows = 1,
                    .columns = count});
}

}  // namespace ptec::cpu
