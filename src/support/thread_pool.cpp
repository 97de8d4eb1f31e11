#include "ptec/support/thread_pool.h"

#include <pthreadpool.h>

#include <algorithm>

#include "ptec/support/error.h"

namespace ptec {

ThreadPool::ThreadPool(int threads) {
  if (threads <= 1) return;
  pool_ = pthreadpool_create(threads);
  require(pool_ != nullptr, Code::Memory, "{} threads could not be started; ask for fewer", threads);
}

ThreadPool::~ThreadPool() { pthreadpool_destroy(pool_); }

void ThreadPool::forRanges(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) const {
  constexpr int64_t kWorthSharing = 1 << 14;
  constexpr int64_t kChunksPerThread = 4;
  if (count <= 0) return;
  int64_t grain = std::max<int64_t>(kWorthSharing / std::max<int64_t>(cost, 1), 1);
  if (!pool_ || count < 2 * grain) return body(0, count);
  auto threads = static_cast<int64_t>(pthreadpool_get_threads_count(pool_));
  auto task = [](void* context, size_t begin, size_t size) {
    (*static_cast<decltype(body)*>(context))(static_cast<int64_t>(begin), static_cast<int64_t>(begin + size));
  };
  int64_t chunk = std::max(grain, count / (threads * kChunksPerThread));
  pthreadpool_parallelize_1d_tile_1d(pool_, task, &body, count, chunk, /*flags=*/0);
}

void ThreadPool::forEach(size_t count, FunctionRef<void(size_t, size_t)> task) const {
  auto call = [](void* context, size_t thread, size_t index) {
    (*static_cast<decltype(task)*>(context))(index, thread);
  };
  pthreadpool_parallelize_1d_with_thread(pool_, call, &task, count, /*flags=*/0);
}

size_t ThreadPool::count() const { return pthreadpool_get_threads_count(pool_); }

}  // namespace ptec
