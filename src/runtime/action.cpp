// Moves and delegate calls.
#include "runtime/action.h"

namespace ptec {
namespace {

class TensorMove final : public Action {
 public:
  TensorMove(const Variable& from, Variable& to) : from_(from), to_(to) {
    require(from.type.dtype == to.type.dtype, Code::Format, "the file is damaged: {} is moved to {}", from.tensor,
            to.tensor);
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
  DelegateCall(Delegate& delegate, std::span<const int> args, ValueTable& values)
      : delegate_(delegate), inputCount_(std::min(delegate.inputCount(), args.size())) {
    for (int index : args) {
      bool isOutput = variables_.size() >= inputCount_;
      Variable& variable = isOutput ? values.output(index) : values.tensor(index);
      require(!isOutput || std::ranges::count(variables_, &variable) == 0, Code::Format,
              "the file is damaged: a delegate has no tensor of its own for each result");
      variables_.push_back(&variable);
      given_.push_back(&variable);
      if (variable.order.empty()) continue;
      const Tensor& tensor = variable.tensor;
      Dims sizes = inMemoryOrder(tensor.sizes, variable.order);
      reordered_.emplace_back(Tensor{tensor.dtype, sizes, values.temporary(variable.capacity)});
      given_.back() = &reordered_.back();
    }
  }

  void run(KernelContext& /*context*/, Observer* observer) override {
    for (size_t i = 0; i < given_.size(); ++i) {
      const Variable& variable = variableAt(i);
      if (i >= inputCount_) {
        variable.requireWritable();
        continue;
      }
      variable.requireReadable();
      if (variable.order.empty()) continue;
      checkRank(variable.type, variable.order.size(), "a delegate's input");
      given_[i]->resize(inMemoryOrder(variable.tensor.sizes, variable.order));
      copyToOrder(variable.tensor, variable.order, given_[i]->tensor.data);
    }
    delegate_.run(std::span(given_).first(inputCount_), std::span(given_).subspan(inputCount_), observer);
    for (size_t i = inputCount_; i < given_.size(); ++i) {
      Variable& variable = variableAt(i);
      if (variable.order.empty()) continue;
      variable.resize(inMemoryOrder(given_[i]->tensor.sizes, inverseOrder(variable.order)));
      copyFromOrder(given_[i]->tensor, variable.order, variable.tensor.data);
    }
  }

  std::span<Slot* const> results() const override { return std::span(variables_).subspan(inputCount_); }

 private:
  Variable& variableAt(size_t position) const { return *static_cast<Variable*>(variables_[position]); }

  Delegate& delegate_;
  size_t inputCount_;
  /// The delegate is given each variable itself, or a copy whose dims are in the order that it expects.
  std::vector<Slot*> variables_, given_;
  std::deque<Slot> reordered_;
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
