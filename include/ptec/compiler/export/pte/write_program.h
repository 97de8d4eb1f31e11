#pragma once

#include <map>

#include "ptec/compiler/ir/method.h"
#include "ptec/compiler/partition/target.h"
#include "ptec/runtime/plan.h"

namespace ptec {

struct WriteOptions {
  /// If given, all but the smallest weights go here, as a .ptd file.
  Sink* externalWeights = nullptr;
  /// Further named data, which runtimes ignore.
  std::map<std::string, std::string> attachments;
  /// Further methods, which take nothing and return these numbers.
  std::map<std::string, std::vector<Arg>> constantMethods;
  /// Called with the bytes of weights done so far, and their total. It may throw to stop.
  std::function<void(uint64_t, uint64_t)> progress;
};

struct WrittenProgram {
  uint64_t programBytes = 0, externalBytes = 0;
  /// The largest of the methods' arenas, and the state that they share.
  uint64_t arenaBytes = 0, stateBytes = 0;
  /// The most that is in use at once in any arena. No memory plan could use less.
  uint64_t liveBytes = 0;
  int64_t kernelCalls = 0, delegateCalls = 0;
  /// What a runtime needs to have, over all methods.
  std::vector<std::string> kernels;
  std::vector<DelegatePlan> delegates;
};

/// Writes a .pte. Each method must be functionalized, and hold only kernels, control flow and delegates of `targets`.
WrittenProgram writeProgram(const Model& model, Targets targets, Sink& sink, const WriteOptions& options = {});

}  // namespace ptec
