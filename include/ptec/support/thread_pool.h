#pragma once

#include <cstddef>
#include <cstdint>

#include "ptec/support/function_ref.h"

struct pthreadpool;

namespace ptec {

/// The threads that kernels and delegates share.
class ThreadPool {
 public:
  /// `threads` counts the caller's own, so 1 starts none.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Covers [0, count) with calls of `body(begin, end)`, which must not throw. `cost` is roughly the
  /// arithmetic per item; small jobs stay on the calling thread.
  void forRanges(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) const;
  /// Calls `task(index, thread)`, which must not throw, for each index below `count`.
  void forEach(size_t count, FunctionRef<void(size_t, size_t)> task) const;

  size_t count() const;
  /// Null when there is only the calling thread.
  pthreadpool* handle() const { return pool_; }

 private:
  pthreadpool* pool_ = nullptr;
};

}  // namespace ptec
