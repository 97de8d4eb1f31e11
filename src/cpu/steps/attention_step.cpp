// Attention that the engine has found among the operations of a subgraph.
#include "cpu/attention.h"
#include "cpu/patterns/attention.h"
#include "cpu/steps/steps.h"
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

class AttentionStep final : public Step {
 public:
  AttentionStep(Engine& engine, const AttentionMatch& match)
      : Step("Attention", inputsOf(match), {match.result.stored}), engine_(engine), match_(match), visible_(engine) {}

  bool acceptSizes(Tensors tensors) override {
    layout_ = {.queries = matricesOf(match_.queries, tensors),
               .keys = matricesOf(match_.keys, tensors),
               .values = matricesOf(match_.values, tensors),
               .result = matricesOf(match_.result, tensors),
               .scale = match_.scale};
    if (!patternHolds(tensors)) return false;
    if (match_.mask) layout_.mask = matricesOf(*match_.mask, tensors);
    if (match_.rowFactor) layout_.rowFactors = matricesOf(*match_.rowFactor, tensors);
    return true;
  }

  uint64_t prepare(Tensors tensors) override {
    if (match_.mask) visible_.prepare(tensors[match_.mask->id]);
    attention_ = std::make_unique<Attention>(engine_.kernels, engine_.threadPool, layout_);
    return attention_->scratchBytes();
  }

  void run(Tensors tensors, void* scratch) override {
    const Tensor &keys = tensors[match_.keys.stored], &values = tensors[match_.values.stored];
    if (match_.mask) visible_.find(tensors[match_.mask->id], keys, values);
    auto visibleKeys = [&](size_t head, size_t row) {
      return match_.mask ? visible_.countFor(layout_.mask.offsetOf(head, row)) : layout_.keys.columns;
    };
    attention_->run({.queries = tensors[match_.queries.stored].as<float>(),
                     .keys = keys.as<float>(),
                     .values = values.as<float>(),
                     .mask = match_.mask ? tensors[match_.mask->id].as<float>() : nullptr,
                     .rowFactors = match_.rowFactor ? tensors[match_.rowFactor->id].as<float>() : nullptr,
                     .result = tensors[match_.result.stored].as<float>(),
                     .visibleKeys = visibleKeys},
                    scratch);
  }

 private:
  /// Whether the operations that were matched are still attention at the present sizes.
  bool patternHolds(Tensors tensors) const {
    size_t heads = layout_.queries.count(), rows = layout_.queries.rows, depth = layout_.queries.columns;
    size_t groups = layout_.keys.count(), length = layout_.keys.columns, width = layout_.values.columns;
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
    if (!layout_.keys.hasShape(groups, depth, length) || !layout_.values.hasShape(groups, length, width)) return false;
    if (!layout_.result.hasShape(heads, rows, width)) return false;
    if (!allHoldMatrices(match_.scores, length) || !allHoldMatrices(match_.products, width)) return false;
    return !match_.mask || tensors[match_.mask->id].size(-1) == length;
  }

  Engine& engine_;
  AttentionMatch match_;
  VisibleKeys visible_;
  Attention::Layout layout_;
  std::unique_ptr<Attention> attention_;
};

}  // namespace

StepPtr matchAttentionStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (!engine.own.otherFloats) return nullptr;
  std::optional<AttentionMatch> match = matchAttention(uses, last.output());
  return match ? std::make_unique<AttentionStep>(engine, *match) : nullptr;
}

}  // namespace ptec::cpu
