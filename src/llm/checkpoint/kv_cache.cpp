#include "llm/checkpoint/kv_cache.h"

#include "support/math.h"

namespace ptec::llm {
namespace {

ConstantPtr zerosOf(const Dims& sizes) {
  return Constant::stored(DType::F32, sizes, [sizes]() -> Blob {
    Buffer zeros(byteCount(DType::F32, sizes));
    std::ranges::fill(zeros.bytes(), 0);
    return zeros;
  });
}

}  // namespace

KvCache::KvCache(const Architecture& model, const CheckpointOptions& options, int64_t window, Traced start,
                 Traced positions)
    : model_(model),
      options_(options),
      length_(std::min(options.maxContext, window + kMostTokensAtOnce)),
      start_(start),
      slots_(length_ < options.maxContext ? positions.op("remainder.Scalar", length_) : positions),
      zeros_(zerosOf({1, length_, model.keyHeads, model.headWidth})) {
  if (options.usesLlmKernels && window >= options.maxContext) return;
  mask_ = visibleSlots(positions, window);
  // The kernel adds its mask to the scores.
  if (options.usesLlmKernels) mask_ = mask_->op("where.Scalar", 0.0, -math::kInfinity);
}

Traced KvCache::visibleSlots(Traced positions, int64_t window) const {
  Traced held = positions.tracer().op("arange", length_);
  if (length_ < options_.maxContext) {
    Traced last = positions.op("select.int", 0, -1);
    held = last - (last + length_ - held).op("remainder.Scalar", length_);
  }
  Traced own = positions.op("unsqueeze", 1);
  Traced isPast = held <= own;
  if (window >= options_.maxContext) return isPast;
  // A slot that nothing has been written to yet holds a negative position.
  return isPast.op("logical_and", held >= (own - (window - 1)).op("clamp_min", 0));
}

Traced KvCache::write(const std::string& name, Traced rows) {
  buffers_.insert(name);
  return rows.tracer().buffer(name, zeros_).update("index_copy", 1, slots_, rows);
}

Traced KvCache::attend(const std::string& path, Traced queries, Traced keys, Traced values) {
  Traced allKeys = write(path + ".key_cache", keys);
  Traced allValues = write(path + ".value_cache", values);
  constexpr double kNoDropout = 0;
  if (options_.usesLlmKernels) {
    // With a mask the kernel has no use for the position.
    return queries.op("llama::custom_sdpa", allKeys, allValues, mask_ ? Arg(0) : start_, mask_ ? *mask_ : Arg(),
                      kNoDropout, /*is_causal=*/!mask_, model_.attentionScale);
  }
  auto byHead = [](Traced x) { return x.op("transpose.int", 1, 2); };
  return byHead(byHead(queries).op("scaled_dot_product_attention", byHead(allKeys), byHead(allValues), mask_.value(),
                                   kNoDropout, /*is_causal=*/false, model_.attentionScale, /*enable_gqa=*/true));
}

int64_t KvCache::maxRewind() const { return length_ < options_.maxContext ? kMostTokensAtOnce : options_.maxContext; }

void KvCache::markUnreadBuffers(Method& method) const {
  for (Input& input : method.inputs) input.startsUnread |= !mask_ && buffers_.contains(input.name);
}

}  // namespace ptec::llm
