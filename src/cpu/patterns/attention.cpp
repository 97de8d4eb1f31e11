#include "cpu/patterns/attention.h"

#include <cmath>

namespace ptec::xnn::run {
namespace {

using enum Operation;

Dims identity(int rank) {
  Dims dims;
  for (int d = 0; d < rank; ++d) dims.push_back(d);
  return dims;
}

/// Each `accept` steps from `value` back over one node, if that node is of its kind.
class Matcher {
 public:
  explicit Matcher(const Uses& uses) : uses_(uses) {}

  std::optional<AttentionMatch> match(int result) {
    int value = result;
    found_.result = {result, identity(uses_.sizes(result).size())};
    if (const Node* transpose = uses_.floatWriter(value, Transpose)) {
      for (int d = 0; d < transpose->sizes.size(); ++d) found_.result.permutation[transpose->sizes[d]] = d;
      value = transpose->inputs[0];
    }
    root_ = result;
    while (acceptRegrouping(value, found_.products) || acceptRowFactor(value)) {
    }
    const Node* second = own(value, BatchMatrixMultiply);
    if (!second) return std::nullopt;
    found_.products.push_back(value);

    value = second->inputs[0];
    while (acceptRegrouping(value, found_.scores)) {
    }
    const Node* softmax = own(value, Softmax);
    if (!softmax) return std::nullopt;
    found_.scores.push_back(value);
    const Node* first = scoresOf(softmax->inputs[0]);
    if (!first) return std::nullopt;

    found_.queries = operand(first->inputs[0], 0, true);
    found_.keys = operand(first->inputs[1], first->flags, true);
    found_.values = operand(second->inputs[1], second->flags, false);
    if (!hasWholeRows(found_.queries) || !hasWholeRows(found_.result) || !isUnbroadcast(*first) ||
        !isUnbroadcast(*second)) {
      return std::nullopt;
    }
    return found_;
  }

 private:
  /// The writer of `value`, if no one else needs its result.
  const Node* own(int value, Operation kind) const {
    const Node* node = uses_.floatWriter(value, kind);
    return value == root_ && node && !node->isBounded() ? node : uses_.fusible(value, kind);
  }

  bool keepsMatrices(int from, int to) const {
    const Dims &a = uses_.sizes(from), &b = uses_.sizes(to);
    return a.size() >= 2 && b.size() >= 2 && a.product() == b.product() && a.back() == b.back() &&
           a[a.size() - 2] == b[b.size() - 2];
  }

  bool isUnbroadcast(const Node& product) const {
    auto count = [&](int value) { return uses_.sizes(value).product(0, uses_.sizes(value).size() - 2); };
    return count(product.inputs[0]) == count(product.output()) && count(product.inputs[1]) == count(product.output());
  }

  static bool hasWholeRows(const MatrixBatch& batch) {
    return batch.permutation.back() == batch.permutation.size() - 1;
  }

  /// A reshape of the batch dims alone.
  bool acceptRegrouping(int& value, std::vector<int>& chain) const {
    const Node* node = own(value, Reshape);
    if (!node || !keepsMatrices(node->inputs[0], value)) return false;
    chain.push_back(std::exchange(value, node->inputs[0]));
    return true;
  }

  bool acceptRowFactor(int& value) {
    const Node* node = found_.rowFactor ? nullptr : own(value, Multiply);
    for (int side = 0; node && side < 2; ++side) {
      const Dims& factor = uses_.sizes(node->inputs[1 - side]);
      if (!keepsMatrices(node->inputs[side], value) || (!factor.empty() && factor.back() != 1)) continue;
      found_.rowFactor = {node->inputs[1 - side], value};
      found_.products.push_back(std::exchange(value, node->inputs[side]));
      return true;
    }
    return false;
  }

  bool acceptScale(int& value) {
    const Node* node = own(value, Multiply);
    if (!node) node = own(value, Divide);
    for (int side = 0; node && side < (node->kind == Multiply ? 2 : 1); ++side) {
      std::optional<float> factor = uses_.number(node->inputs[1 - side]);
      if (!factor || !std::isnormal(*factor) || uses_.sizes(node->inputs[side]) != uses_.sizes(value)) continue;
      found_.scale *= node->kind == Multiply ? *factor : 1 / *factor;
      value = node->inputs[side];
      return true;
    }
    return false;
  }

  const Node* scoresOf(int value) {
    while (acceptRegrouping(value, found_.scores)) {
    }
    const Node* sum = own(value, Add);
    if (!sum) return unmaskedScoresOf(value);
    found_.scores.push_back(value);
    for (int side = 0; side < 2; ++side) {
      int scores = sum->inputs[side], mask = sum->inputs[1 - side];
      const Dims& sizes = uses_.sizes(mask);
      if (!keepsMatrices(scores, value) || sizes.empty() || sizes.back() != uses_.sizes(value).back()) continue;
      AttentionMatch before = found_;
      found_.mask = {mask, value};
      if (const Node* product = unmaskedScoresOf(scores)) return product;
      found_ = before;
    }
    return nullptr;
  }

  const Node* unmaskedScoresOf(int value) {
    while (acceptRegrouping(value, found_.scores) || acceptScale(value)) {
    }
    found_.scores.push_back(value);
    return own(value, BatchMatrixMultiply);
  }

  MatrixBatch operand(int value, uint32_t flags, bool mayScale) {
    std::vector<int> skipped;
    while (acceptRegrouping(value, skipped) || (mayScale && acceptScale(value))) {
    }
    MatrixBatch batch{value, identity(uses_.sizes(value).size()), (flags & TransposedWeights) != 0};
    while (true) {
      if (mayScale && acceptScale(batch.stored)) continue;
      const Node* transpose = uses_.floatWriter(batch.stored, Transpose);
      if (!transpose) return batch;
      for (int64_t& dim : batch.permutation) dim = transpose->sizes[dim];
      batch.stored = transpose->inputs[0];
    }
  }

  const Uses& uses_;
  int root_ = 0;
  AttentionMatch found_;
};

}  // namespace

std::optional<AttentionMatch> matchAttention(const Uses& uses, int value) { return Matcher(uses).match(value); }

}  // namespace ptec::xnn::run
