#include "compiler/passes/row_runs.h"

namespace ptec {

void RowRun::endAt(Val wanted, int64_t longest) {
  Builder& b = start.builder();
  end = wanted.op("minimum", loopEnd);
  positions = longest == 1 ? start : start + b.arange(b.defineSize(end - start, {1, longest}));
}

Val fillInRuns(const Type& result, int dim, Val end, FunctionRef<Val(RowRun&)> computeRows) {
  Builder& b = end.builder();
  Vals initial{b.full({1}, 0, DType::I64), b.full(result.shape, 0, result.dtype)};
  auto hasRowsLeft = [&](LoopBody& body) { return body.carried[0] < body(end); };
  auto fillRun = [&](LoopBody& body) -> Vals {
    RowRun run{.body = body, .start = body.carried[0], .loopEnd = body(end)};
    Val rows = computeRows(run);
    Vals indices(dim + 1);
    indices.back() = run.positions;
    return {run.end, body.carried[1].op("index_put", indices, rows)};
  };
  return loopWhile(initial, hasRowsLeft, fillRun)[1];
}

}  // namespace ptec
