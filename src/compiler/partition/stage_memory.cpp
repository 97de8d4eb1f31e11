#include "compiler/partition/stage_memory.h"

#include <numeric>

#include "support/memory_plan.h"

namespace ptec {
namespace {

/// When each node runs once the stages are in order. The nodes of a delegate's stage all run at once.
std::vector<size_t> timesInStageOrder(std::span<const StagedNode> nodes) {
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t position) { return nodes[position].stage; });
  std::vector<size_t> times(nodes.size());
  for (size_t time = 0; time < order.size(); ++time) {
    const StagedNode& each = nodes[order[time]];
    bool joinsCall = each.isDelegated && time > 0 && nodes[order[time - 1]].stage == each.stage;
    times[order[time]] = joinsCall ? times[order[time - 1]] : time;
  }
  return times;
}

struct Lifetimes {
  size_t stage;
  Allocation inGraphOrder, inStageOrder;
  bool isPlanned;
};

}  // namespace

uint64_t estimateBytes(const Type& type) {
  // Far more than can be planned, and little enough that sums cannot overflow.
  constexpr double kMostBytes = 0x1p40;
  auto bytes = static_cast<double>(elementSize(type.dtype));
  for (const Sym& size : type.shape) {
    int64_t largest = size.upperBound();
    if (largest <= 0 || largest == Range::kUnbounded) return 0;
    bytes *= static_cast<double>(largest);
  }
  return static_cast<uint64_t>(std::min(bytes, kMostBytes));
}

PeakBytes estimatePeakBytes(const Graph& graph, std::span<const StagedNode> nodes) {
  std::vector<size_t> times = timesInStageOrder(nodes);
  std::vector<Lifetimes> lifetimes;
  std::unordered_map<const Value*, size_t> indices;
  auto extend = [&](const Value* value, size_t position, size_t time, size_t stage) {
    if (!value->producer) return;
    Lifetimes& each = lifetimes[indices.at(value)];
    each.inGraphOrder.last = position;
    each.inStageOrder.last = std::max(each.inStageOrder.last, time);
    each.isPlanned |= stage != each.stage;
  };
  for (size_t position = 0; position < nodes.size(); ++position) {
    const StagedNode& staged = nodes[position];
    size_t time = times[position];
    staged.node->forEachInput([&](const Value* input) { extend(input, position, time, staged.stage); });
    for (const Value* result : staged.node->results) {
      uint64_t bytes = estimateBytes(result->type);
      indices[result] = lifetimes.size();
      lifetimes.push_back({staged.stage, {bytes, position, position}, {bytes, time, time}, !staged.isDelegated});
    }
  }
  for (const Value* output : graph.outputs) extend(output, nodes.size(), nodes.size(), /*stage=*/SIZE_MAX);

  std::vector<Allocation> inGraphOrder, inStageOrder;
  for (const Lifetimes& each : lifetimes) {
    if (!each.isPlanned) continue;
    inGraphOrder.push_back(each.inGraphOrder);
    inStageOrder.push_back(each.inStageOrder);
  }
  return {peakLiveBytes(inGraphOrder), peakLiveBytes(inStageOrder)};
}

}  // namespace ptec
