// A ucontext starts each stack. Later switches use _setjmp, which saves no signal mask and so makes no system call.
#undef _FORTIFY_SOURCE
#include <ucontext.h>

#include <array>
#include <csetjmp>

#include "device.h"
#include "intrinsics.h"
#include "kernels.h"

CudaHostIndex threadIdx, blockIdx;

namespace cuda_host {
namespace {

constexpr unsigned kWarp = 32, kMaxThreads = 1024;

struct Fiber {
  std::jmp_buf resume;
  std::vector<char> stack;
};

/// Its arrays are by thread, or by warp.
struct Block {
  unsigned threads = 0, finished = 0, arrivals = 0;
  /// Grows whenever a thread gets further.
  uint64_t progress = 0;
  std::vector<uint8_t> isDone;
  std::vector<unsigned> barriers, shuffles, warpArrivals;
  /// Two sets, since a lane may offer its next value before the others have taken its last.
  std::array<std::array<unsigned long long, kMaxThreads>, 2> offered;
} block;

std::array<Fiber, kMaxThreads> fibers;
std::jmp_buf scheduler;
Kernel currentKernel;
const Parameter* currentParameter;

[[gnu::noinline]] void switchTo(std::jmp_buf to, std::jmp_buf from) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void pause() { switchTo(scheduler, fibers[threadIdx.x].resume); }

void serve() {
  while (true) {
    currentKernel(*currentParameter);
    block.isDone[threadIdx.x] = true;
    ++block.finished, ++block.progress;
    pause();
  }
}

[[gnu::noinline]] void resume(unsigned thread) {
  threadIdx.x = thread;
  Fiber& fiber = fibers[thread];
  if (!fiber.stack.empty()) return switchTo(fiber.resume, scheduler);
  fiber.stack.resize(64 << 10);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  makecontext(&context, serve, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void meet(unsigned& arrivals, unsigned wanted) {
  ++arrivals, ++block.progress;
  while (arrivals < wanted) pause();
}

void runBlock() {
  block.finished = block.arrivals = 0;
  block.isDone.assign(block.threads, false);
  for (auto* counts : {&block.barriers, &block.shuffles, &block.warpArrivals}) counts->assign(block.threads, 0);
  while (block.finished < block.threads) {
    uint64_t before = block.progress;
    for (unsigned thread = block.threads; thread-- > 0;) {
      if (!block.isDone[thread]) resume(thread);
    }
    if (block.progress == before) fibers = {};
    demand(block.progress > before, "every thread must reach a shuffle or barrier that any reaches");
  }
}

}  // namespace

void runGrid(Kernel kernel, const Parameter& parameter, unsigned blocks, unsigned threads) {
  currentKernel = kernel;
  currentParameter = &parameter;
  block.threads = threads;
  // Backwards, like the threads, to show any reliance on order.
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) runBlock();
}

}  // namespace cuda_host

using cuda_host::block;

void __syncthreads() { cuda_host::meet(block.arrivals, ++block.barriers[threadIdx.x] * block.threads); }

unsigned long long cudaHostShuffle(unsigned long long bits, int laneMask) {
  unsigned thread = threadIdx.x;
  unsigned round = ++block.shuffles[thread];
  block.offered[round % 2][thread] = bits;
  cuda_host::meet(block.warpArrivals[thread / cuda_host::kWarp], round * cuda_host::kWarp);
  return block.offered[round % 2][thread ^ laneMask];
}
