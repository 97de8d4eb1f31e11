#pragma once

#include <functional>
#include <map>

#include "runtime/delegate.h"

namespace ptec {

/// Adds up the time of each instruction, and of each operator inside a delegate, over the calls that it observes.
class Profile final : public Observer {
 public:
  struct Entry {
    size_t instruction = 0;
    std::string name;
    /// Of its first result.
    Dims sizes;
    Loc where;
    double seconds = 0;
  };

  /// `clock` tells the time in seconds.
  explicit Profile(std::function<double()> clock) : clock_(std::move(clock)) {}

  /// Call this just before each call.
  void start() { last_ = clock_(); }
  /// In the order of the program.
  std::vector<Entry> entries() const;

  void finishedStep(std::string_view name, const Dims& sizes) override;
  void finishedInstruction(size_t index, std::string_view name, const Loc& where,
                           std::span<Slot* const> results) override;

 private:
  std::function<double()> clock_;
  double last_ = 0;
  /// The steps of the instruction that is running.
  std::vector<Entry> pending_;
  /// By instruction and step.
  std::map<std::pair<size_t, size_t>, Entry> totals_;
};

}  // namespace ptec
