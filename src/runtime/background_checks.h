// Makes checks on a second thread while the caller goes on with its work.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace ptec {

class BackgroundChecks {
 public:
  using Check = std::function<bool()>;

  /// Without a second core, and in WebAssembly, there is no thread, and each check is made when it is added.
  BackgroundChecks();
  BackgroundChecks(const BackgroundChecks&) = delete;
  ~BackgroundChecks() { finish(); }

  /// `check` must not throw.
  void add(Check check);
  /// Helps with the checks that are left, and tells whether all held.
  bool finish();

 private:
  /// Returns when `finish` has been called and no check is left.
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Check> waiting_;
  bool isFinishing_ = false, allHeld_ = true;
  std::thread thread_;
};

}  // namespace ptec
