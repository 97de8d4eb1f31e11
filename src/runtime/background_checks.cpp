#include "runtime/background_checks.h"

#include <system_error>

namespace ptec {

BackgroundChecks::BackgroundChecks() {
#ifndef __EMSCRIPTEN__
  try {
    if (std::thread::hardware_concurrency() > 1) thread_ = std::thread([this] { work(); });
  } catch (const std::system_error&) {
    return;  // The process may have no more threads, and none is needed.
  }
#endif
}

void BackgroundChecks::add(Check check) {
  // Each waiting check keeps its bytes in memory, so the caller lends a hand when the thread falls behind.
  constexpr size_t kMostWaiting = 2;
  std::unique_lock lock(mutex_);
  if (thread_.joinable() && waiting_.size() < kMostWaiting) {
    waiting_.push_back(std::move(check));
    changed_.notify_one();
    return;
  }
  lock.unlock();
  bool held = check();
  lock.lock();
  allHeld_ &= held;
}

void BackgroundChecks::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return isFinishing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Check check = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    bool held = check();
    check = nullptr;  // It may hold the last reference to a mapping, and unmapping is slow.
    lock.lock();
    allHeld_ &= held;
  }
}

bool BackgroundChecks::finish() {
  if (!thread_.joinable()) return allHeld_;
  {
    std::scoped_lock lock(mutex_);
    isFinishing_ = true;
  }
  changed_.notify_one();
  work();
  thread_.join();
  return allHeld_;
}

}  // namespace ptec
