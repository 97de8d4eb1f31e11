// Instructions that are ready to run.
#pragma once

#include "runtime/values.h"

namespace ptec {

/// What an instruction other than a jump does, with its values looked up.
class Action {
 public:
  virtual ~Action() = default;
  virtual void run(KernelContext& context, Observer* observer) = 0;
  virtual std::span<Slot* const> results() const { return {}; }
};
using ActionPtr = std::unique_ptr<Action>;

/// The kernel behind an operator name in a .pte, or null.
const Op* findKernel(const std::string& name, const OpTable& kernels = kernelOps());
/// Whether `name` writes to its first argument, and so has no out arguments.
inline bool isInPlace(std::string_view name) { return name.ends_with('_'); }
/// How many of a kernel call's arguments come before its outs.
size_t kernelArgumentCount(const Op& op);
ActionPtr makeKernelCall(const std::string& name, std::span<const int> args, ValueTable& values,
                         const OpTable& kernels);

/// ExecuTorch's primitive operators: arithmetic on sizes, views and the like.
bool isPrimitive(std::string_view name);
ActionPtr makePrimitiveCall(std::string_view name, std::span<const int> args, ValueTable& values);
/// Which of its arguments a primitive writes to.
size_t primitiveResultPosition(std::string_view name);

/// `action`, and whatever keeps `state` informed if it writes there. `written` holds all the numbers that it writes, or
/// is null if those are not known beforehand.
ActionPtr watchWrites(ActionPtr action, const Variable* written, StateWatch& state);

ActionPtr makeMove(int from, int to, ValueTable& values);
ActionPtr makeDelegateCall(Delegate& delegate, std::span<const int> args, ValueTable& values);

}  // namespace ptec
