// How much a file may ask of ptec. docs/limits.md explains each.
#pragma once

#include <cstdint>
#include <string_view>

namespace ptec {

struct Limits {
  /// Sets the limit of that name from the command line's "NAME=N", in which sizes are megabytes.
  void set(std::string_view assignment);

  /// Levels of graphs, size expressions and containers.
  int64_t nesting = 200;
  /// In one graph, before or after any pass.
  int64_t nodes = 2'000'000;
  /// The dims of one tensor. A .pte can hold no more than this default.
  int64_t rank = 16;
  /// The megabytes that one compressed entry of an archive may expand to.
  int64_t inflation = 4'000;
  /// The megabytes of one tensor, or of any other single allocation.
  int64_t allocation = 16'000;
};

/// Applies limits to all that this thread asks of ptec, for as long as it lives.
class ScopedLimits {
 public:
  explicit ScopedLimits(const Limits& limits);
  ScopedLimits(const ScopedLimits&) = delete;
  ~ScopedLimits();

 private:
  Limits outer_;
};

/// Each refuses what is beyond this thread's limit, and says how to raise it.
void limitNesting(int64_t depth, std::string_view what);
void limitNodes(uint64_t count);
void limitRank(int64_t dims);
void limitInflation(uint64_t bytes, std::string_view what);
void limitAllocation(uint64_t bytes);

}  // namespace ptec
