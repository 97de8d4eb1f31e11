// Keeps the flags of `StateWatch` true to the state, whatever instruction writes to it.
#include "runtime/action.h"

namespace ptec {
namespace {

bool areModerate(std::span<const float> numbers) { return std::ranges::all_of(numbers, StateWatch::isModerate); }

class WatchedWrite final : public Action {
 public:
  WatchedWrite(ActionPtr write, std::vector<bool*> flags, const Variable* written)
      : write_(std::move(write)), flags_(std::move(flags)), written_(written) {}

  /// Clears the flags first, because a write that fails may be half done.
  void run(KernelContext& context, Observer* observer) override {
    if (!writesModerateNumbers()) {
      for (bool* flag : flags_) *flag = false;
    }
    write_->run(context, observer);
  }
  std::span<Slot* const> results() const override { return write_->results(); }

 private:
  bool writesModerateNumbers() const {
    if (!written_ || written_->type.dtype != DType::F32) return false;
    written_->requireReadable();
    return areModerate({written_->tensor.as<float>(), static_cast<size_t>(written_->tensor.numel())});
  }

  ActionPtr write_;
  std::vector<bool*> flags_;
  const Variable* written_;
};

}  // namespace

bool* StateWatch::moderateFlag(Bytes buffer) {
  auto found = flags_.find({buffer.data(), buffer.size()});
  return found == flags_.end() ? nullptr : &found->second.now;
}

void StateWatch::watch(Bytes buffer, std::span<const float> initial) {
  if (!areModerate(initial)) flags_[{buffer.data(), buffer.size()}] = {.now = false, .atFirst = false};
  flags_.try_emplace({buffer.data(), buffer.size()});
}

void StateWatch::clearFlags() {
  for (auto& [buffer, flags] : flags_) flags.now = false;
}

void StateWatch::resetFlags() {
  for (auto& [buffer, flags] : flags_) flags.now = flags.atFirst;
}

ActionPtr watchWrites(ActionPtr action, const Variable* written, StateWatch& state) {
  std::vector<bool*> flags;
  for (const Slot* result : action->results()) {
    if (bool* flag = state.moderateFlag(result->tensor.bytes())) flags.push_back(flag);
  }
  if (flags.empty()) return action;
  return std::make_unique<WatchedWrite>(std::move(action), std::move(flags), written);
}

}  // namespace ptec
