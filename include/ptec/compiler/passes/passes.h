// The passes, and the manager that runs them.
#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Expands composites, folds constants, and turns in-place writes into new values. Afterwards every input is the
/// user's or state, and each write to one is an output.
void functionalize(Method& method);
Method functionalized(const Method& method);
/// The same, but parameters and buffers stay inputs, with their names, so nothing that reads them is folded.
void functionalizeKeepingWeights(Method& method);
/// Whether only kernels, `Late` operators and control flow are left, as the other passes need.
bool isFunctional(const Method& method);
/// Marks as state, in every method, the buffers that any method writes, so that the others read them anew each call.
void shareState(Model& model);
/// Merges calls that repeat an earlier one.
void mergeCommonCalls(Method& method);
/// Cancels and merges reshapes, permutes and casts, and folds scales and shifts, such as batch norm, into weights.
void simplify(Method& method);
/// Makes each mixture of experts a loop that runs only the experts that are routed to.
void routeExperts(Method& method);
/// Makes long attention a loop over blocks of queries, so that its memory grows with the length and not its square.
void blockAttention(Method& method);
/// Turns each chain of writes to a few rows of a tensor into calls that the writer can make in place.
void putRows(Method& method);
/// Expands the `Late` operators that no backend has taken.
void decompose(Method& method);
void expandLateOperators(Graph& graph);
void removeDeadCode(Method& method);

struct Pass {
  std::string name;
  std::string summary;
  std::function<void(Method&)> run;
};

std::span<const Pass> builtinPasses();
/// Fails with the list of names if there is no such pass.
const Pass& passNamed(std::string_view name);

class PassManager {
 public:
  /// Runs `pass` and verifies its result. If that is broken, the error names the pass.
  void run(const Pass& pass, Method& method) const;

  /// Called before and after each pass, to time it or to print the IR.
  std::function<void(const Pass&, const Method&)> before, after;
  /// Types are inferred again too, which takes about as long as a pass.
  bool verifiesTypes = false;
};

}  // namespace ptec
