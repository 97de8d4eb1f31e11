// softmax(Q K * scale + mask) V, computed a few rows at a time so that the scores never leave the cache.
#pragma once

#include "cpu/engine.h"
#include "cpu/patterns/uses.h"

namespace ptec::xnn::run {

/// A batch of matrices that is read or written where it lies, without the transposes that the graph spells out.
struct MatrixBatch {
  /// The value that has the bytes.
  int stored;
  /// Dim d of the batch is dim `permutation[d]` of `stored`.
  Dims permutation;
  /// Whether the last two dims are swapped once more.
  bool isTransposed = false;
};

/// A tensor that is broadcast to the sizes of the value `against`.
struct Broadcast {
  int value, against;
};

struct AttentionMatch {
  /// The keys are [..., depth, keys].
  MatrixBatch queries, keys, values, result;
  float scale = 1;
  std::optional<Broadcast> mask;
  /// Multiplies each row of the result, which is how a row that is masked throughout becomes zeros.
  std::optional<Broadcast> rowFactor;
  /// The values between the two products, and those from the second on, whose matrices must keep their shape.
  std::vector<int> scores, products;
};

std::optional<AttentionMatch> matchAttention(const Uses& uses, int value);
StepPtr makeAttentionStep(Engine& engine, const AttentionMatch& attention);

}  // namespace ptec::xnn::run
