// Moves and delegate calls.
#include "runtime/action.h"

namespace ptec {
namespace {

class TensorMove final : public Action {
 public:
  TensorMove(const Variable& from, Variable& to) : from_(from), to_(to) {
    require(from.type.dtype == to.type.dtype && from.order == to.order, Code::Format,
            "the file is damaged: {} is moved to {}", from.tensor, to.tensor);
  }
  void run(KernelContext& /*context*/, Observer* /*observer*/) override {
    to_.pointAt(from_);
    to_.resize(from_.tensor.sizes);
  }

 private:
  const Variable& from_;
  Variable& to_;
};

class NumberMove final : public Action {
 public:
  NumberMove(const Arg& from, Arg& to) : from_(from), to_(to) {}
  void run(KernelContext& /*context*/, Observer* /*observer*/) override { to_ = from_; }

 private:
  const Arg& from_;
  Arg& to_;
};

class DelegateCall final : public Action {
 public:
  DelegateCall(Delegate& delegate, std::span<const int> args, ValueTable& values) : delegate_(delegate) {
    for (int index : args) {
      if (inputs_.size() < delegate.inputCount()) {
        inputs_.push_back(&values.tensor(index));
      } else {
        Variable* output = &values.output(index);
        require(std::ranges::count(inputs_, output) + std::ranges::count(outputs_, output) == 0, Code::Format,
                "the file is damaged: a delegate has no tensor of its own for each result");
        outputs_.push_back(output);
      }
    }
  }

  void run(KernelContext& /*context*/, Observer* observer) override {
    for (Slot* input : inputs_) static_cast<Variable*>(input)->requireReadable();
    for (Slot* output : outputs_) static_cast<Variable*>(output)->requireWritable();
    delegate_.run(inputs_, outputs_, observer);
  }

  std::span<Slot* const> results() const override { return outputs_; }

 private:
  Delegate& delegate_;
  std::vector<Slot*> inputs_, outputs_;
};

}  // namespace

ActionPtr makeMove(int from, int to, ValueTable& values) {
  if (values.isTensor(from)) return std::make_unique<TensorMove>(values.tensor(from), values.tensor(to));
  return std::make_unique<NumberMove>(values.number(from), values.computedNumber(to));
}

ActionPtr makeDelegateCall(Delegate& delegate, std::span<const int> args, ValueTable& values) {
  return std::make_unique<DelegateCall>(delegate, args, values);
}

}  // namespace ptec
