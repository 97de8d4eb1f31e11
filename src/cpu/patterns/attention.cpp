#include "cpu/patterns/attention.h"

#include <cmath>

namespace ptec::cpu {
namespace {

Dims identityPermutation(int rank) {
  Dims dims;
  for (int d = 0; d < rank; ++d) dims.push_back(d);
  return dims;
}

/// Walks from the result back to the queries, keys and values. Each `accept` function moves `id` back over one
/// operation, and returns true, if that operation is of its kind.
class AttentionMatcher {
 public:
  AttentionMatcher(const Uses& uses, TensorId result) : uses_(uses), result_(result) {}

  std::optional<AttentionMatch> match() {
    const Operation* valueProduct = matchValueProduct();
    if (!valueProduct) return std::nullopt;
    const Operation* softmax = matchSoftmax(valueProduct->inputs[0]);
    if (!softmax) return std::nullopt;
    const Operation* keyProduct = matchScores(softmax->inputs[0]);
    if (!keyProduct) return std::nullopt;

    found_.queries = matchOperand(keyProduct->inputs[0], {.mayScale = true});
    found_.keys =
        matchOperand(keyProduct->inputs[1], {.isTransposed = keyProduct->transposesWeights, .mayScale = true});
    found_.values = matchOperand(valueProduct->inputs[1], {.isTransposed = valueProduct->transposesWeights});
    if (!hasContiguousRows(found_.queries) || !hasContiguousRows(found_.result)) return std::nullopt;
    found_.keyOperands = {keyProduct->inputs[0], keyProduct->inputs[1]};
    found_.valueOperands = {valueProduct->inputs[0], valueProduct->inputs[1]};
    for (auto [left, right] : {found_.keyOperands, found_.valueOperands}) {
      if (!sharesOnlyRightSide(uses_.sizes(left), uses_.sizes(right))) return std::nullopt;
    }
    return found_;
  }

 private:
  struct OperandOptions {
    bool isTransposed = false;
    /// Whether a constant factor on the way to it can join the scale of the scores.
    bool mayScale = false;
  };

  /// The writer of `id` if it is of `kind`, and nothing but the pattern needs it. The pattern's own result may have any
  /// number of readers.
  const Operation* fusible(TensorId id, OpKind kind) const {
    if (id != result_) return uses_.fusible(id, kind);
    const Operation* op = uses_.floatWriter(id, kind);
    return op && !op->isBounded() ? op : nullptr;
  }

  /// Whether the two tensors differ at most in how their batch dims are grouped.
  bool haveSameMatrices(TensorId first, TensorId second) const {
    const Dims& a = uses_.sizes(first);
    const Dims& b = uses_.sizes(second);
    return a.size() >= 2 && b.size() >= 2 && a.product() == b.product() && a.back() == b.back() &&
           a[a.size() - 2] == b[b.size() - 2];
  }

  static bool hasContiguousRows(const MatrixBatch& batch) {
    return batch.permutation.back() == batch.permutation.size() - 1;
  }

  /// A reshape of the batch dims alone. Its result is added to `chain`.
  bool acceptRegrouping(TensorId& id, std::vector<TensorId>& chain) const {
    const Operation* reshape = fusible(id, OpKind::Reshape);
    if (!reshape || !haveSameMatrices(reshape->inputs[0], id)) return false;
    chain.push_back(id);
    id = reshape->inputs[0];
    return true;
  }

  /// A product with one number for each row. There can be only one.
  bool acceptRowFactor(TensorId& id) {
    const Operation* product = fusible(id, OpKind::Multiply);
    if (!product || found_.rowFactor) return false;
    for (int side = 0; side < 2; ++side) {
      TensorId rows = product->inputs[side], factor = product->inputs[1 - side];
      bool variesAlongRow = !uses_.sizes(factor).empty() && uses_.sizes(factor).back() != 1;
      if (variesAlongRow || !haveSameMatrices(rows, id)) continue;
      found_.rowFactor = {.id = factor, .against = id};
      found_.products.push_back(id);
      id = rows;
      return true;
    }
    return false;
  }

  /// A product with a constant number, or a division by one.
  bool acceptScale(TensorId& id) {
    const Operation* op = fusible(id, OpKind::Multiply);
    if (!op) op = fusible(id, OpKind::Divide);
    if (!op) return false;
    bool divides = op->kind == OpKind::Divide;
    int sides = divides ? 1 : 2;
    for (int side = 0; side < sides; ++side) {
      std::optional<float> number = uses_.number(op->inputs[1 - side]);
      if (!number || !std::isnormal(*number) || uses_.sizes(op->inputs[side]) != uses_.sizes(id)) continue;
      found_.scale *= divides ? 1 / *number : *number;
      id = op->inputs[side];
      return true;
    }
    return false;
  }

  /// The product of the weights and the values, which a row factor and a transpose may follow.
  const Operation* matchValueProduct() {
    TensorId id = result_;
    found_.result = {.stored = result_, .permutation = identityPermutation(uses_.sizes(result_).size())};
    if (const Operation* transpose = uses_.floatWriter(id, OpKind::Transpose)) {
      for (int d = 0; d < transpose->sizes.size(); ++d) found_.result.permutation[transpose->sizes[d]] = d;
      id = transpose->inputs[0];
    }
    while (acceptRegrouping(id, found_.products) || acceptRowFactor(id)) continue;
    found_.products.push_back(id);
    return fusible(id, OpKind::BatchMatrixMultiply);
  }

  const Operation* matchSoftmax(TensorId id) {
    while (acceptRegrouping(id, found_.scores)) continue;
    found_.scores.push_back(id);
    return fusible(id, OpKind::Softmax);
  }

  /// The product of the queries and the keys, to which a mask may be added.
  const Operation* matchScores(TensorId id) {
    while (acceptRegrouping(id, found_.scores)) continue;
    const Operation* sum = fusible(id, OpKind::Add);
    if (!sum) return matchUnmaskedScores(id);
    found_.scores.push_back(id);
    for (int side = 0; side < 2; ++side) {
      TensorId scores = sum->inputs[side], mask = sum->inputs[1 - side];
      const Dims& maskSizes = uses_.sizes(mask);
      if (!haveSameMatrices(scores, id) || maskSizes.empty() || maskSizes.back() != uses_.sizes(id).back()) continue;
      AttentionMatch before = found_;
      found_.mask = {.id = mask, .against = id};
      if (const Operation* product = matchUnmaskedScores(scores)) return product;
      found_ = before;
    }
    return nullptr;
  }

  const Operation* matchUnmaskedScores(TensorId id) {
    while (acceptRegrouping(id, found_.scores) || acceptScale(id)) continue;
    found_.scores.push_back(id);
    return fusible(id, OpKind::BatchMatrixMultiply);
  }

  /// Looks through the transposes before an operand of a product, so that it can be read where it lies.
  MatrixBatch matchOperand(TensorId id, OperandOptions options) {
    std::vector<TensorId> regrouped;
    while (acceptRegrouping(id, regrouped) || (options.mayScale && acceptScale(id))) continue;
    MatrixBatch batch{id, identityPermutation(uses_.sizes(id).size()), options.isTransposed};
    while (true) {
      if (options.mayScale && acceptScale(batch.stored)) continue;
      const Operation* transpose = uses_.floatWriter(batch.stored, OpKind::Transpose);
      if (!transpose) return batch;
      for (int64_t& dim : batch.permutation) dim = transpose->sizes[dim];
      batch.stored = transpose->inputs[0];
    }
  }

  const Uses& uses_;
  TensorId result_;
  AttentionMatch found_;
};

}  // namespace

bool sharesOnlyRightSide(const Dims& left, const Dims& right) {
  bool isShared = false;
  for (int fromEnd = std::max(left.size(), right.size()); fromEnd > 2; --fromEnd) {
    int64_t own = fromEnd <= left.size() ? left[left.size() - fromEnd] : 1;
    int64_t other = fromEnd <= right.size() ? right[right.size() - fromEnd] : 1;
    isShared |= other != own;
    if (isShared && other != 1) return false;
  }
  return true;
}

std::optional<AttentionMatch> matchAttention(const Uses& uses, TensorId result) {
  return AttentionMatcher(uses, result).match();
}

}  // namespace ptec::cpu
