#include "cpu/engine.h"

#include <pthreadpool.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

#ifdef MADV_HUGEPAGE
constexpr uint64_t kHugePage = 2 << 20;
#else
constexpr uint64_t kHugePage = 1;
#endif

}  // namespace

std::vector<Variant> supportedVariants() {
  Variant own{&kBaselineKernels}, borrowed{.kernels = &kBaselineKernels, .hasOwnProducts = false};
#if defined(__x86_64__)
  std::vector<Variant> variants;
  if (__builtin_cpu_supports("avx512f")) variants.push_back({&kAvx512Kernels});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) variants.push_back({&kAvx2Kernels});
  variants.insert(variants.end(), {own, borrowed});
  return variants;
#elif defined(__wasm__)
  return {own, borrowed};
#else
  return {borrowed, own};
#endif
}

LargeBuffer::LargeBuffer(uint64_t size) : size_(size) {
  uint64_t alignment = size >= kHugePage ? kHugePage : 1;
  memory_ = Buffer(checkedAdd(size, alignment));
  auto address = reinterpret_cast<uintptr_t>(memory_.data());
  start_ = memory_.data() + (alignUp(address, alignment) - address);
#ifdef MADV_HUGEPAGE
  if (alignment > 1) madvise(start_, size, MADV_HUGEPAGE);
#endif
}

Engine::Engine(Variant variant, const LoadContext& context)
    : kernels(*variant.kernels),
      hasOwnProducts(variant.hasOwnProducts),
      threads(pthreadpool_get_threads_count(context.threads.handle())),
      context_(context) {}

void Engine::parallel(size_t count, FunctionRef<void(size_t, size_t)> task) const {
  auto call = [](void* context, size_t thread, size_t index) {
    (*static_cast<decltype(task)*>(context))(index, thread);
  };
  pthreadpool_parallelize_1d_with_thread(context_.threads.handle(), call, &task, count, /*flags=*/0);
}

void Engine::parallelParts(size_t count, size_t floats, FunctionRef<void(size_t, size_t)> task) const {
  constexpr size_t kPartFloats = 8 << 10;
  size_t length = divideUp(kPartFloats, std::max<size_t>(floats, 1));
  parallel(divideUp(count, length), [&](size_t part, size_t) {
    size_t first = part * length;
    task(first, std::min(length, count - first));
  });
}

float Engine::peak(const float* x, size_t count) const {
  float largest = 0;
  kernels.findPeaks(x, 1, 0, count, &largest);
  return largest;
}

float* Engine::allocate(uint64_t count) {
  constexpr uint64_t kSmallestBlock = 64 << 10, kLargestBlock = 64 << 20;
  uint64_t bytes = alignUp(checkedMul<uint64_t>(count, sizeof(float)), 64);
  context_.budget.spend(bytes, "weights");
  total_ += bytes;
  if (blocks_.empty() || bytes > blocks_.back().size() - used_) {
    // Where pages cost nothing until they are used, blocks grow with the model, so that most lie on huge pages.
    uint64_t generous = kHugePage > 1 ? std::min(4 * total_, kLargestBlock) : 0;
    blocks_.emplace_back(std::max({bytes, kSmallestBlock, generous}));
    used_ = 0;
  }
  return reinterpret_cast<float*>(blocks_.back().data() + std::exchange(used_, used_ + bytes));
}

const float* Engine::packed(const Value& constant, std::string form, uint64_t count, FunctionRef<void(float*)> fill) {
  const FileRange& range = constant.contents.value();
  const float*& known = packed_[{range.source, range.offset, std::move(form) + toString(constant.sizes)}];
  if (!known) {
    float* memory = allocate(count);
    fill(memory);
    known = memory;
  }
  return known;
}

const float* Engine::plain(const Value& constant) {
  int64_t count = constant.sizes.product();
  return packed(constant, "plain", count, [&](float* out) { std::copy_n(Elements(constant).data(), count, out); });
}

const float* Engine::biasOf(const Graph& graph, const Node& node, size_t channels) {
  if (node.inputs.size() > 2) return plain(graph.values[node.inputs[2]]);
  float* zeros = allocate(channels);
  std::fill_n(zeros, channels, 0);
  return zeros;
}

Finish Epilogue::at(Finish whole, size_t offset, size_t channel) {
  if (whole.bias) whole.bias += channel;
  if (whole.addend) whole.addend += offset;
  return whole;
}

void Epilogue::check(Tensors tensors, int sums) const {
  int64_t count = tensors[output].numel();
  ptec::check(tensors[sums].numel() == count && (!addend || tensors[*addend].numel() == count),
              "two tensors that had one shape on export are now {} and {}", tensors[sums].sizes,
              tensors[addend.value_or(output)].sizes);
}

Finish Epilogue::finish(Tensors tensors, const float* bias) const {
  return {bias, addend ? tensors[*addend].as<float>() : nullptr, min, max, activation};
}

std::vector<int> Epilogue::inputsWith(int input) const {
  return addend ? std::vector{input, *addend} : std::vector{input};
}

}  // namespace ptec::xnn::run
