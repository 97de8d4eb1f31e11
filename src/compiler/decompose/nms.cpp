// The stock form of non-maximum suppression: a loop that runs once for each box that it keeps.
#include "compiler/decompose/idioms.h"
#include "compiler/ir/loop.h"

namespace ptec {
namespace {

/// `sides` is [2, n].
Val areaOfSides(Val sides) { return sides.select(0, 0) * sides.select(0, 1); }

/// The intersection over union of each box with the one at `index`. `lows` and `highs` are corners, [2, n].
Val overlapsWith(Val index, Val lows, Val highs, Val areas) {
  auto chosen = [&](Val x) { return x.op("index_select", x.rank() - 1, index); };
  Val sides = minimum(highs, chosen(highs)) - maximum(lows, chosen(lows));
  Val intersections = areaOfSides(sides.op("clamp", 0));
  return intersections / (chosen(areas) + areas - intersections);
}

Vals suppressInLoop(Call& c) {
  Sym count = c.self().size(0);
  Val order = c["scores"].op("argsort.stable", /*stable=*/true, 0, /*descending=*/true);
  // The stock `index_select` fails when there are no boxes.
  Val corners = c.input().view({count, 4}).transpose(0, 1).op("gather", 1, order.expand({4, count}));
  Val lows = corners.slice(0, 0, 2), highs = corners.slice(0, 2, 4);
  Val areas = areaOfSides(highs - lows);
  Val ranks = c.b.arange(count);
  // torchvision compares in float64.
  Val threshold = c["iou_threshold"].to(DType::F64);

  auto hasUndecided = [](LoopBody& body) { return body.carried[0].op("any"); };
  auto keepBest = [&](LoopBody& body) -> Vals {
    Val undecided = body.carried[0], kept = body.carried[1];
    Val best = where(undecided, body(ranks), count).op("amin", 0, /*keepdim=*/true);
    Val isBest = body(ranks).eq(best);
    Val isSuppressed = overlapsWith(best, body(lows), body(highs), body(areas)).to(DType::F64) > body(threshold);
    return {undecided & ~(isBest | isSuppressed), kept | isBest};
  };
  Vals start{c.b.full({count}, true, DType::Bool), c.b.full({count}, false, DType::Bool)};
  Val kept = loopWhile(start, hasUndecided, keepBest)[1];
  return order.op("masked_select", kept);
}

constexpr OpDef kSuppression[] = {
    {.schema = "torchvision::nms", .traits = HasStockForm, .decompose = suppressInLoop},
};

}  // namespace

std::span<const OpDef> nmsOps() { return kSuppression; }

}  // namespace ptec
