// A loop that fills a tensor along one dim, a run of rows at each turn.
#pragma once

#include "compiler/ir/loop.h"

namespace ptec {

/// The rows of one turn. Positions are vectors of one integer.
struct RowRun {
  /// Makes the run end at `wanted`, or with the loop if that comes first, and sets `positions`. `wanted` must be from 1
  /// to `longest` beyond the start.
  void endAt(Val wanted, int64_t longest);

  LoopBody& body;
  Val start, loopEnd;
  Val end = {};
  /// Of each of its rows.
  Val positions = {};
};

/// `computeRows` calls `endAt`, and gives the rows at `positions`. Rows from `end` on are zeros.
Val fillInRuns(const Type& result, int dim, Val end, FunctionRef<Val(RowRun&)> computeRows);

}  // namespace ptec
