#include "runtime/detours.h"

#include "runtime/flat.h"

namespace ptec {
namespace {

int operatorOf(MethodPlan& method, const Detour& detour) {
  std::vector<std::string>& operators = method.operators;
  if (detour.ownKernel.empty()) return flat::checkedIndex(detour.op, operators.size(), "operator");
  auto index = static_cast<int>(std::ranges::find(operators, detour.ownKernel) - operators.begin());
  if (index == std::ssize(operators)) operators.push_back(detour.ownKernel);
  return index;
}

InstructionPlan directCall(MethodPlan& method, const Detour& detour) {
  // An earlier instruction may be a check, whose location holds its message.
  InstructionPlan call{.kind = InstructionPlan::Kind::Kernel,
                       .target = operatorOf(method, detour),
                       .where = method.instructions[detour.end - 1].where};
  for (int64_t value : detour.args) call.args.push_back(flat::checkedIndex(value, method.values.size(), "value"));
  return call;
}

}  // namespace

void skipDetours(MethodPlan& method, const OpTable& kernels) {
  std::vector<InstructionPlan> kept;
  // The new position of each instruction, and of the end.
  std::vector<int> positions;
  auto keepUpTo = [&](int64_t end) {
    while (std::ssize(positions) < end) {
      kept.push_back(std::move(method.instructions[positions.size()]));
      positions.push_back(static_cast<int>(kept.size() - 1));
    }
  };
  int64_t count = std::ssize(method.instructions);
  for (const Detour& detour : method.signature.detours) {
    require(std::ssize(positions) <= detour.first && detour.first < detour.end && detour.end <= count, Code::Format,
            "the file is damaged: its metadata does not describe the method {}", method.signature.name);
    if (!detour.ownKernel.empty() && !kernels.findKernel(detour.ownKernel)) continue;
    keepUpTo(detour.first);
    positions.resize(detour.end, static_cast<int>(kept.size()));
    kept.push_back(directCall(method, detour));
  }
  keepUpTo(count);
  positions.push_back(static_cast<int>(kept.size()));
  for (InstructionPlan& instruction : kept) {
    if (instruction.kind == InstructionPlan::Kind::JumpFalse) instruction.target = positions[instruction.target];
  }
  method.instructions = std::move(kept);
}

}  // namespace ptec
