// The little that libc and pthreadpool need of a system. With it the modules need none of Emscripten's JavaScript,
// and one module serves pages with and without cross-origin isolation: until a thread starts, nothing is shared.
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>

#include "imports.h"
#include "ptec/support/bytes.h"

namespace ptec {
namespace {

using Word = std::atomic<int>;

struct Thread {
  void* (*body)(void*) = nullptr;
  void* argument = nullptr;
  Word isRunning = 0;
  /// Holds its thread-local variables too.
  Buffer stack{256 << 10};
};

/// By slot. Only the thread that serves requests changes it.
std::deque<Thread> threads;
std::atomic<bool> aThreadTrapped = false;

int* addressOf(Word& word) { return reinterpret_cast<int*>(&word); }

/// May return early. It wakes now and then so as never to wait forever for a thread that has trapped.
void waitWhile(int* address, int value, std::chrono::nanoseconds atMost = std::chrono::seconds(1)) {
  __builtin_wasm_memory_atomic_wait32(address, value, atMost.count());
  if (aThreadTrapped) __builtin_trap();
}

}  // namespace

PTEC_EXPORT(runThread) void ptecRunThread(void* started) {
  Thread& thread = *static_cast<Thread*>(started);
  thread.body(thread.argument);
  thread.isRunning = 0;
  __builtin_wasm_memory_atomic_notify(addressOf(thread.isRunning), 1);
}

PTEC_EXPORT(threadTrapped) void ptecThreadTrapped() { aThreadTrapped = true; }

// cmake/XnnpackWasm.cmake points pthreadpool at these four.
extern "C" {

int ptecCreateThread(pthread_t* handle, const pthread_attr_t*, void* (*body)(void*), void* argument) {
  auto slot = static_cast<size_t>(std::ranges::find(threads, nullptr, &Thread::body) - threads.begin());
  Thread& thread = slot < threads.size() ? threads[slot] : threads.emplace_back();
  thread.body = body;
  thread.argument = argument;
  thread.isRunning = 1;
  *handle = reinterpret_cast<pthread_t>(&thread);
  js::startThread(static_cast<int>(slot), &thread, thread.stack.data(), thread.stack.size());
  return 0;
}

int ptecJoinThread(pthread_t handle, void**) {
  Thread& thread = *std::bit_cast<Thread*>(handle);
  while (thread.isRunning != 0) waitWhile(addressOf(thread.isRunning), 1);
  thread.body = nullptr;
  return 0;
}

int ptecFutexWait(int* address, int value, double /*forever*/) {
  waitWhile(address, value);
  return 0;
}

int ptecFutexWake(int* address, int count) {
  return static_cast<int>(__builtin_wasm_memory_atomic_notify(address, count));
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the toolchain chose these names.

/// malloc calls this while another thread holds its lock. Emscripten's version needs its JavaScript.
int sched_yield() {
  int neverChanges = 0;
  waitWhile(&neverChanges, 0, std::chrono::microseconds(1));
  return 0;
}

// libc++abi guards the first use of a local static with a mutex, which in this libc does nothing.
// The compiler's own check reads the lowest bit.
constexpr int kUnset = 0, kSet = 1, kBeingSet = 1 << 8;

int __cxa_guard_acquire(Word* guard) {
  for (int seen = kUnset; !guard->compare_exchange_strong(seen, kBeingSet); seen = kUnset) {
    if (seen == kSet) return 0;
  }
  return 1;
}
void __cxa_guard_release(Word* guard) { *guard = kSet; }
void __cxa_guard_abort(Word* guard) { *guard = kUnset; }

/// Only the thread that serves requests has thread-local objects to destroy, and it ends with the module's memory.
int __cxa_thread_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

/// Grows by a quarter more than is asked for where it can, since each growth interrupts every thread.
int emscripten_resize_heap(size_t bytes) {
  constexpr size_t kPage = 1 << 16;
  size_t have = __builtin_wasm_memory_size(0), need = (bytes - 1) / kPage + 1;
  auto growTo = [&](size_t pages) { return __builtin_wasm_memory_grow(0, pages - have) != SIZE_MAX; };
  return static_cast<int>(need <= have || growTo(need + need / 4) || growTo(need));
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
}

}  // namespace ptec
