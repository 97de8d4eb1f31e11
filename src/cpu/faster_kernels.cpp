#include "cpu/faster_kernels.h"

#include "cpu/attention.h"
#include "cpu/engine_config.h"
#include "cpu/visible_keys.h"
#include "ops/cached_attention.h"

namespace ptec::cpu {
namespace {

Attention::Layout layoutOf(const CachedAttention& call) {
  int64_t width = call.width, queryRow = call.heads * width, keyRow = call.keyHeads * width;
  StridedMatrices byQuery({call.batch, call.heads, call.queryCount, width},
                          {call.queryCount * queryRow, width, queryRow, 1});
  return {.queries = byQuery,
          .keys = {{call.batch, call.keyHeads, width, call.usedKeys}, {call.cacheLength * keyRow, width, 1, keyRow}},
          .values = {{call.batch, call.keyHeads, call.usedKeys, width}, {call.cacheLength * keyRow, width, keyRow, 1}},
          .result = byQuery,
          .mask = {{call.batch, call.heads, call.queryCount, call.cacheLength}, {0, 0, call.cacheLength, 1}},
          .scale = call.scale};
}

void attendToCache(Kernel& k) {
  static const VectorKernels& kKernels = *chosenConfig().kernels;
  CachedAttention call(k);
  if (k.out().numel() == 0) return;
  require(call.usedKeys > 0, Code::Input, "attention needs a cache of at least one position");
  auto* visible = k.scratch<size_t>(call.queryCount);
  for (int64_t row = 0; row < call.queryCount; ++row) {
    visible[row] =
        call.mask ? countVisible(kKernels, call.mask + row * call.cacheLength, call.cacheLength) : call.keysSeenBy(row);
  }
  Attention attention(kKernels, k.context().threads, layoutOf(call));
  auto visibleKeys = [&](size_t /*head*/, size_t row) { return visible[row]; };
  attention.run({.queries = call.queries,
                 .keys = call.keys,
                 .values = call.values,
                 .mask = call.mask,
                 .result = call.result,
                 .visibleKeys = visibleKeys},
                k.context().allocate(attention.scratchBytes()));
}

}  // namespace

const OpTable& fasterKernels() {
  static const OpTable kTable = [] {
    OpDef attention = kernelOps()[kCachedAttention];
    attention.kernel = attendToCache;
    OpTable table;
    table.add({&attention, 1});
    return table;
  }();
  return kTable;
}

}  // namespace ptec::cpu
