#include "runtime/borrowing.h"

#include "runtime/action.h"

namespace ptec {
namespace {

constexpr std::string_view kViewPrimitive = "executorch_prim::et_view.default";

/// Follows the instructions in order. A tensor in an input's place is a name for it, until a kernel reuses that place.
class InputNameFinder {
 public:
  InputNameFinder(const MethodPlan& plan, std::span<const size_t> delegateInputCounts)
      : plan_(plan), delegateInputCounts_(delegateInputCounts), found_(plan.inputs.size()) {
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      const TensorPlan* tensor = plan.tensor(plan.inputs[i]);
      if (!takesPlace(tensor)) continue;
      auto [occupant, isAlone] = occupants_.try_emplace(placeOf(*tensor), i);
      found_[occupant->second].isBorrowable = isAlone && !plan.signature.inputs[i].mutated;
      inputOf_.try_emplace(plan.inputs[i], i);
    }
  }

  std::vector<InputNames> run() {
    for (const InstructionPlan& instruction : plan_.instructions) visit(instruction);
    for (const InstructionPlan& instruction : plan_.instructions) refuseUnknownNames(instruction);
    for (int output : plan_.outputs) needsCopy(output);
    return std::move(found_);
  }

 private:
  using Place = std::pair<uint32_t, uint64_t>;
  /// An empty tensor may have the offset of one that is in use.
  static bool takesPlace(const TensorPlan* tensor) { return tensor && tensor->arena != 0 && tensor->bytes() > 0; }
  static Place placeOf(const TensorPlan& tensor) { return {tensor.arena, tensor.offset}; }

  /// Empty unless it calls a kernel or a primitive.
  std::string_view operatorOf(const InstructionPlan& instruction) const {
    if (instruction.kind != InstructionPlan::Kind::Kernel || instruction.args.empty()) return {};
    return plan_.operators[instruction.target];
  }

  /// A loop could point a tensor at a view that is made further on. It would outlast the caller's memory.
  void refuseUnknownNames(const InstructionPlan& instruction) {
    bool points = instruction.kind == InstructionPlan::Kind::Move || operatorOf(instruction) == kViewPrimitive;
    if (!points || !inputOf_.contains(instruction.args.front())) return;
    auto result = inputOf_.find(instruction.args.back());
    if (result == inputOf_.end() || result->second != inputOf_[instruction.args.front()])
      needsCopy(instruction.args.front());
  }

  void visit(const InstructionPlan& instruction) {
    const std::vector<int>& args = instruction.args;
    if (instruction.kind == InstructionPlan::Kind::Delegate)
      return callDelegate(args, delegateInputCounts_[instruction.target]);
    std::string_view name = operatorOf(instruction);
    if (name == kViewPrimitive) return view(args.front(), args.back());
    bool onlyReadsArguments = !name.empty() && !isInPlace(name) && name != "executorch_prim::et_copy_index.tensor";
    if (onlyReadsArguments) forEachTensor(args.back(), [&](int result) { overwrite(result); });
    for (int arg : args) {
      forEachTensor(arg, [&](int value) {
        if (InputNames* input = inputNamedBy(value)) input->isBorrowable &= onlyReadsArguments;
      });
    }
  }

  void callDelegate(const std::vector<int>& args, size_t inputCount) {
    for (size_t i = 0; i < args.size(); ++i) {
      if (i >= inputCount) {
        overwrite(args[i]);
      } else if (InputNames* input = inputNamedBy(args[i])) {
        input->needsSlack = true;
      }
    }
  }

  void forEachTensor(int value, FunctionRef<void(int)> visitTensor) const {
    if (plan_.tensor(value)) return visitTensor(value);
    const auto* list = std::get_if<ListPlan>(&plan_.values[value]);
    if (!list) return;
    for (int item : list->items) {
      if (item != ListPlan::kNone && plan_.tensor(item)) visitTensor(item);
    }
  }

  /// Null if `value` names no input.
  InputNames* inputNamedBy(int value) {
    if (auto known = inputOf_.find(value); known != inputOf_.end()) return &found_[known->second];
    const TensorPlan* tensor = plan_.tensor(value);
    auto occupant = takesPlace(tensor) ? occupants_.find(placeOf(*tensor)) : occupants_.end();
    if (occupant == occupants_.end()) return nullptr;
    const TensorPlan& whole = *plan_.tensor(plan_.inputs[occupant->second]);
    InputNames& input = found_[occupant->second];
    input.isBorrowable &= !whole.varies && tensor->dtype == whole.dtype && tensor->bytes() == whole.bytes();
    input.aliases.push_back(value);
    inputOf_[value] = occupant->second;
    return &input;
  }

  void needsCopy(int value) {
    if (InputNames* input = inputNamedBy(value)) input->isBorrowable = false;
  }

  void overwrite(int result) {
    if (inputOf_.contains(result)) return needsCopy(result);
    if (const TensorPlan* tensor = plan_.tensor(result); takesPlace(tensor)) occupants_.erase(placeOf(*tensor));
  }

  void view(int source, int result) {
    InputNames* input = inputNamedBy(source);
    if (!input || !plan_.tensor(result)) return;
    input->views.push_back(result);
    input->isBorrowable &= inputOf_.try_emplace(result, inputOf_.at(source)).second;
  }

  const MethodPlan& plan_;
  std::span<const size_t> delegateInputCounts_;
  std::vector<InputNames> found_;
  /// The inputs that are still in their places, and the input that each known name stands for, by position.
  std::map<Place, size_t> occupants_;
  std::map<int, size_t> inputOf_;
};

}  // namespace

std::vector<InputNames> findInputNames(const MethodPlan& plan, std::span<const size_t> delegateInputCounts) {
  return InputNameFinder(plan, delegateInputCounts).run();
}

}  // namespace ptec
