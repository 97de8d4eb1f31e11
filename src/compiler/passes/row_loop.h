#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// Builds a loop that fills a tensor along one dim, a run of rows at each turn. Use it in this order: `takeRows`, then
/// compute those rows in `body()`, then `finish`.
class RowLoop {
 public:
  /// The loop ends at the row `end`, a vector of one integer. Any later rows of the result are zeros.
  RowLoop(Type result, int dim, Val end);

  Builder& body() { return body_; }
  /// A value from before the loop, as the body sees it.
  Val inside(Val outer);
  /// Where this turn's run starts, as a vector of one integer.
  Val start() const { return start_; }
  /// Makes the run end at `stop`, or at the loop's end if that comes first, and gives the positions of its rows. `stop`
  /// must be from 1 to `longestRun` beyond the start.
  Val takeRows(Val stop, int64_t longestRun);
  /// Stores this turn's `rows`, closes the loop and gives the filled tensor.
  Val finish(Val rows);

 private:
  std::unique_ptr<Graph> makeTest() const;

  Builder& outer_;
  int dim_;
  std::unique_ptr<Graph> step_;
  Builder body_;
  /// What the loop is given besides the two values that it carries. The first is its end.
  Vals operands_;
  std::unordered_map<const Value*, Val> inside_;
  Val start_, filled_, end_, stop_, positions_;
};

}  // namespace ptec
