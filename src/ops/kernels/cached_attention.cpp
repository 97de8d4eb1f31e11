// ExecuTorch's operators for language models. Their tensors are [batch, position, head, element].
#include <cmath>

#include "ops/cached_attention.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

Types inferCachedAttention(const Args& a) {
  const Type &query = a.self(), &key = a.type("key"), &value = a.type("value");
  checkFloat(query);
  checkRank(query, 4, "the queries");
  checkRank(key, 4, "the keys");
  check(key.dtype == query.dtype && mayEqual(key, value), "the keys and values must be alike, not {} and {}", key,
        value);
  sameSize(query.size(0), key.size(0), "the batches of the queries and keys");
  sameSize(query.size(3), key.size(3), "the widths of the queries and keys");
  check(key.size(2) != 0 && mayEqual(query.size(2) % key.size(2), 0), "{} heads cannot share {} heads of keys",
        query.size(2), key.size(2));
  checkOptional(a, "attn_mask", query.with(Shape{query.size(1), key.size(1)}));
  check(!a.has("attn_mask") || !a.flag("is_causal"), "attention takes a mask or is causal, but not both");
  check(a.number("drpout_p") == 0, "attention with dropout is for training");
  return {query};
}

int64_t startOf(const Kernel& k) { return *elements<int64_t>(k, k.tensorOrNumber(k.arg("start_pos"))); }

void requireInsideCache(int64_t start, int64_t count, int64_t length) {
  require(start >= 0 && start <= length - count, Code::Input,
          "{} tokens from position {} do not fit in a cache of {}; convert with a larger --max-context", count, start,
          length);
}

/// The CPU engine has a faster form. This one is the reference.
void attendToCache(Kernel& k) {
  CachedAttention call(k);
  auto* weights = k.scratch<double>(call.usedKeys);
  int64_t width = call.width;
  for (int64_t row = 0; row < call.batch * call.queryCount * call.heads; ++row) {
    int64_t head = row % call.heads, position = row / call.heads % call.queryCount;
    int64_t batch = row / call.heads / call.queryCount;
    int64_t first = (batch * call.cacheLength * call.keyHeads + head / (call.heads / call.keyHeads)) * width;
    auto at = [&](const float* cache, int64_t key) { return cache + first + key * call.keyHeads * width; };

    std::span scores(weights, call.keysSeenBy(position));
    double highest = -INFINITY;
    for (size_t key = 0; key < scores.size(); ++key) {
      double dot = 0;
      for (int64_t i = 0; i < width; ++i) dot += double{call.queries[row * width + i]} * at(call.keys, key)[i];
      scores[key] = dot * call.scale + (call.mask ? call.mask[position * call.cacheLength + key] : 0);
      highest = std::max(highest, scores[key]);
    }
    double total = 0;
    for (double& score : scores) {
      score = math::exp(score - highest);
      total += score;
    }
    for (int64_t i = 0; i < width; ++i) {
      double sum = 0;
      for (size_t key = 0; key < scores.size(); ++key) sum += scores[key] * at(call.values, key)[i];
      call.result[row * width + i] = static_cast<float>(sum / total);
    }
  }
}

Types inferCacheUpdate(const Args& a) {
  const Type &cache = a.self(), &value = a.type("value");
  checkRank(cache, 4, "a cache");
  checkRank(value, 4, "a cache's new rows");
  check(value.dtype == cache.dtype, "a cache of {} cannot take {}", cache, value);
  for (int dim : {0, 2, 3}) sameSize(cache.size(dim), value.size(dim), "the sizes of a cache and its new rows");
  checkOptional(a, "indices", {DType::I64, {value.size(0), value.size(1)}});
  return {cache};
}

void updateCache(Kernel& k) {
  const Tensor &cache = k.out(), &value = k["value"], &indices = k["indices"];
  if (cache.data != k.input().data) copyInto(k, k.input(), cache);
  int64_t count = value.size(1), length = cache.size(1), rowLength = cache.size(2) * cache.size(3);
  int64_t start = startOf(k);
  if (!indices.data) requireInsideCache(start, count, length);
  for (int64_t row = 0; row < value.size(0) * count; ++row) {
    int64_t position = indices.data ? indices.as<int64_t>()[row] : start + row % count;
    requireInsideCache(position, 1, length);
    std::memcpy(cache.at((row / count * length + position) * rowLength), value.at(row * rowLength),
                rowLength * elementSize(cache.dtype));
  }
}

constexpr OpDef kCachedAttentionKernels[] = {
    // `drpout_p` is ExecuTorch's spelling.
    {.schema = "llama::custom_sdpa(Tensor query, Tensor key, Tensor value, Scalar start_pos, Tensor? attn_mask=None, "
               "float drpout_p=0.0, bool is_causal=False, float? scale=None) -> Tensor",
     .out = "llama::custom_sdpa.out",
     .infer = inferCachedAttention,
     .kernel = attendToCache},
    // runtime/cache_updates.cpp calls this in place of `llama::update_cache`.
    {.schema = "ptec::update_cache(Tensor self, Tensor value, Scalar start_pos, Tensor? indices=None) -> Tensor",
     .out = "ptec::update_cache.out",
     .traits = Moves | NotStock,
     .infer = inferCacheUpdate,
     .kernel = updateCache},
};

}  // namespace

CachedAttention::CachedAttention(const Kernel& k)
    : queries(k.input().as<float>()),
      keys(k["key"].as<float>()),
      values(k["value"].as<float>()),
      mask(k["attn_mask"].as<float>()),
      result(k.out().as<float>()),
      batch(k.input().size(0)),
      queryCount(k.input().size(1)),
      heads(k.input().size(2)),
      width(k.input().size(3)),
      cacheLength(k["key"].size(1)),
      keyHeads(k["key"].size(2)),
      usedKeys(cacheLength),
      scale(static_cast<float>(k.has("scale") ? k.number("scale") : 1 / std::sqrt(static_cast<double>(width)))),
      isCausal(k.flag("is_causal")) {
  require(k.input().dtype == DType::F32, Code::Unsupported, "this operator does not take {} tensors",
          longName(k.input().dtype));
  if (mask) return;
  int64_t start = startOf(k);
  requireInsideCache(start, queryCount, cacheLength);
  usedKeys = start + queryCount;
}

std::span<const OpDef> cachedAttentionKernels() { return kCachedAttentionKernels; }

}  // namespace ptec
