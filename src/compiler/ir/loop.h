// Builds loops, for work whose amount depends on the data.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// The test or the step of a loop, while it is being built.
class LoopBody {
 public:
  /// `captures` is shared by the bodies of one loop.
  LoopBody(const Vals& initial, Vals& captures);

  /// A body has a graph of its own, so a value from outside the loop must come through here.
  Val operator()(Val outer);
  /// Gives the graph an input for each capture that it lacks one for, and hands it over.
  std::unique_ptr<Graph> finish(const Vals& results);

  /// The loop's variables.
  Vals carried;

 private:
  void addCapturedInputs();

  std::unique_ptr<Graph> graph_;
  Builder builder_;
  Vals& captures_;
};

/// Replaces the variables with what `step` gives for as long as `test` holds, and gives their last values.
Vals loopWhile(const Vals& initial, FunctionRef<Val(LoopBody&)> test, FunctionRef<Vals(LoopBody&)> step);
/// Runs `step` with an index that counts from 0, until it reaches every element of `counts`.
Vals loopUpTo(Val counts, Vals initial, FunctionRef<Vals(LoopBody&, Val index)> step);

}  // namespace ptec
