#include "cpu/engine.h"

#include <pthreadpool.h>

namespace ptec::cpu {

std::vector<EngineConfig> supportedConfigs() {
  EngineConfig ownProducts{.kernels = &kBaselineKernels};
  EngineConfig libraryProducts{.kernels = &kBaselineKernels, .hasOwnProducts = false};
#if defined(__x86_64__)
  std::vector<EngineConfig> configs;
  if (__builtin_cpu_supports("avx512f")) configs.push_back({.kernels = &kAvx512Kernels});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) configs.push_back({.kernels = &kAvx2Kernels});
  configs.push_back(ownProducts);
  configs.push_back(libraryProducts);
  return configs;
#elif defined(__wasm__)
  return {ownProducts, libraryProducts};
#else
  // Our products are tuned for no other processor, and the library's are.
  return {libraryProducts, ownProducts};
#endif
}

Engine::Engine(EngineConfig config, const LoadContext& context)
    : kernels(*config.kernels),
      hasOwnProducts(config.hasOwnProducts),
      threads(pthreadpool_get_threads_count(context.threads.handle())),
      budget(context.budget),
      weightArena(context.budget),
      workspace(context.budget),
      threadPool_(context.threads) {}

void Engine::parallel(size_t count, FunctionRef<void(size_t, size_t)> task) const {
  auto call = [](void* context, size_t thread, size_t index) {
    (*static_cast<decltype(task)*>(context))(index, thread);
  };
  pthreadpool_parallelize_1d_with_thread(threadPool_.handle(), call, &task, count, /*flags=*/0);
}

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

const float* Engine::packed(const TensorInfo& constant, std::string form, uint64_t count,
                            FunctionRef<void(float*)> fill) {
  const FileRange& range = constant.contents.value();
  const float*& known = packed_[{range.source, range.offset, std::move(form) + toString(constant.sizes)}];
  if (!known) {
    float* memory = weightArena.allocateFloats(count);
    fill(memory);
    known = memory;
  }
  return known;
}

const float* Engine::plain(const TensorInfo& constant) {
  int64_t count = constant.sizes.product();
  auto copy = [&](float* target) { std::copy_n(ConstantFloats(constant).data(), count, target); };
  return packed(constant, "plain", count, copy);
}

const float* Engine::biasOf(const Subgraph& graph, const Operation& op, size_t channels) {
  if (op.hasBias()) return plain(graph.tensors[op.inputs[2]]);
  float* zeros = weightArena.allocateFloats(channels);
  std::fill_n(zeros, channels, 0);
  return zeros;
}

}  // namespace ptec::cpu
