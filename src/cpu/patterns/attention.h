// Recognises softmax(Q K * scale + mask) V. XNNPACK's blob has no operation for it that the stock runtime can run, so
// every exporter spells it out.
#pragma once

#include "cpu/patterns/uses.h"

namespace ptec::cpu {

/// A batch of matrices that is read or written where it lies, without the transposes that the subgraph spells out.
struct MatrixBatch {
  /// The tensor that has the bytes.
  TensorId stored;
  /// Dim d of the batch is dim `permutation[d]` of `stored`.
  Dims permutation;
  /// Whether the last two dims are swapped once more.
  bool isTransposed = false;
};

/// The tensor `id`, broadcast to the sizes of the tensor `against`.
struct Broadcast {
  TensorId id, against;
};

struct AttentionMatch {
  /// The keys are [..., depth, keys].
  MatrixBatch queries, keys, values, result;
  float scale = 1;
  std::optional<Broadcast> mask;
  /// Multiplies each row of the result, which is how a row that is masked throughout becomes zeros.
  std::optional<Broadcast> rowFactor;
  /// The two sides of each product. One matrix of the right may serve several neighbouring ones of the left.
  std::pair<TensorId, TensorId> keyOperands, valueOperands;
  /// The tensors between the two products, and those from the second on, whose matrices must keep their shape.
  std::vector<TensorId> scores, products;
};

/// Whether a product of batches with these sizes broadcasts nothing but the last batch dims of its right side.
bool sharesOnlyRightSide(const Dims& left, const Dims& right);

std::optional<AttentionMatch> matchAttention(const Uses& uses, TensorId result);

}  // namespace ptec::cpu
