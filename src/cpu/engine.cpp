#include "cpu/engine.h"

namespace ptec::cpu {

Engine::Engine(EngineConfig config, const LoadContext& context)
    : kernels(*config.kernels),
      integers(*config.integers),
      own(config.own),
      threadPool(context.threads),
      threads(context.threads.count()),
      budget(context.budget),
      heldConstants(context.constants),
      state(context.state),
      weightArena(context.budget),
      workspace(context.budget) {}

void Engine::parallelParts(size_t count, size_t floats, FunctionRef<void(size_t, size_t)> task) const {
  constexpr size_t kPartFloats = 8 << 10;
  size_t length = divideUp(kPartFloats, std::max<size_t>(floats, 1));
  parallel(divideUp(count, length), [&](size_t part, size_t /*thread*/) {
    size_t first = part * length;
    task(first, std::min(length, count - first));
  });
}

float Engine::peak(const float* x, size_t count) const {
  float largest = 0;
  kernels.findPeaks(x, /*rows=*/1, /*stride=*/0, count, &largest);
  return largest;
}

const float* Engine::plain(const TensorInfo& constant) {
  int64_t count = constant.sizes.product();
  return shared(constant.contents.value(), format("plain {}", count), [&] {
    float* copy = weightArena.allocate<float>(count);
    std::copy_n(ConstantFloats(constant).data(), count, copy);
    return copy;
  });
}

const float* Engine::biasOf(const Subgraph& graph, const Operation& op, size_t channels) {
  if (op.hasBias()) return plain(graph.tensors[op.inputs[2]]);
  float* zeros = weightArena.allocate<float>(channels);
  std::fill_n(zeros, channels, 0);
  return zeros;
}

}  // namespace ptec::cpu
