#include "runtime/method.h"

#include "runtime/failed_check.h"
#include "support/interruption.h"

namespace ptec {
namespace {

/// The values that an instruction puts into a tensor as they are, as it does those of a cache; or null.
const Variable* valuesPutBy(std::string_view name, std::span<const int> args, const ValueTable& values) {
  constexpr size_t kValues = 2, kAccumulates = 3;
  if (name != "aten::index_put_" || !values.isTensor(args[kValues]) || !values.isNumber(args[kAccumulates]))
    return nullptr;
  return values.number(args[kAccumulates]).number() == 0 ? &values.tensor(args[kValues]) : nullptr;
}

}  // namespace

LoadedMethod::LoadedMethod(const MethodPlan& plan, ValueTable values, std::vector<std::unique_ptr<Delegate>> delegates,
                           KernelContext& context, LoopLimits limits, KernelLookup kernels)
    : signature_(plan.signature),
      checker_(plan.signature.inputs),
      values_(std::move(values)),
      delegates_(std::move(delegates)),
      context_(context),
      limits_(limits),
      outputValues_(plan.outputs),
      outputs_(plan.outputs.size()),
      outputNumbers_(plan.outputs.size()) {
  std::vector<size_t> delegateInputCounts;
  for (const auto& delegate : delegates_) delegateInputCounts.push_back(delegate->inputCount());
  for (InputNames& names : findInputNames(plan, delegateInputCounts)) {
    int value = plan.inputs[inputs_.size()];
    if (names.isBorrowable) {
      for (int name : names.aliases) namesAtHome_.emplace_back(&values_.tensor(name), values_.tensor(name));
      for (int name : names.views) namesAtHome_.emplace_back(&values_.tensor(name), values_.tensor(name));
    }
    inputs_.push_back({value, plan.tensor(value) ? values_.output(value) : Variable(), std::move(names)});
  }
  findInputRanges();
  // The buffers are the first values in their arena; any later ones are other names for their bytes.
  for (int value = 0; value < std::ssize(plan.values) && state_.size() < signature_.state.size(); ++value) {
    if (plan.tensor(value) && plan.tensor(value)->arena == kStateArena) state_.push_back(values_.tensor(value).tensor);
  }
  instructions_.reserve(plan.instructions.size());
  for (const InstructionPlan& instruction : plan.instructions) {
    instructions_.push_back(locate(instruction.where, [&] { return bind(plan, instruction, kernels); }));
    ActionPtr& action = instructions_.back().action;
    if (!action) continue;
    const Variable* written = valuesPutBy(instructions_.back().name, instruction.args, values_);
    action = watchWrites(std::move(action), written, values_.memory().stateWatch);
  }
}

void LoadedMethod::findInputRanges() {
  for (const Input& input : inputs_) {
    auto start = reinterpret_cast<uintptr_t>(input.home.tensor.data);
    inputRanges_.push_back({start, start + input.home.capacity});
  }
  std::ranges::sort(inputRanges_, {}, &AddressRange::start);
  for (size_t i = 1; i < inputRanges_.size(); ++i)
    inputRanges_[i].end = std::max(inputRanges_[i].end, inputRanges_[i - 1].end);
}

LoadedMethod::Instruction LoadedMethod::bind(const MethodPlan& plan, const InstructionPlan& instruction,
                                             KernelLookup kernels) {
  const auto& [kind, target, args, where] = instruction;
  switch (kind) {
    case InstructionPlan::Kind::Kernel: {
      const std::string& name = plan.operators[target];
      if (isPrimitive(name)) return {name, where, makePrimitiveCall(name, args, values_)};
      return {name, where, makeKernelCall(name, args, values_, kernels(name))};
    }
    case InstructionPlan::Kind::Delegate:
      return {plan.delegates[target].id, where, makeDelegateCall(*delegates_[target], args, values_)};
    case InstructionPlan::Kind::Move: return {"move", where, makeMove(args[0], args[1], values_)};
    case InstructionPlan::Kind::JumpFalse: return {"jump", where, nullptr, args[0], static_cast<size_t>(target)};
    case InstructionPlan::Kind::Free: break;
  }
  return {"free", where};
}

std::span<const Tensor> LoadedMethod::run(std::span<const Tensor> inputs, Observer* observer) {
  return call(inputs, Slack::Unknown, observer);
}

std::span<const Tensor> LoadedMethod::runOwned(std::span<const OwnedTensor> inputs, Observer* observer) {
  ownedViews_.clear();
  for (const OwnedTensor& input : inputs) ownedViews_.push_back(input.view());
  return call(ownedViews_, Slack::Present, observer);
}

std::span<const Tensor> LoadedMethod::call(std::span<const Tensor> inputs, Slack slack, Observer* observer) {
  checker_.check(inputs);
  values_.resetNumbers();
  for (const auto& [name, home] : namesAtHome_) *name = home;
  // An input may be an output of the last call, and so lie where another input is about to be put.
  context_.releaseAll();
  auto* sources = static_cast<void**>(context_.allocate(inputs.size() * sizeof(void*)));
  for (size_t i = 0; i < inputs.size(); ++i) {
    Bytes bytes = inputs[i].bytes();
    sources[i] = inputs[i].data;
    if (i > 0 && !bytes.empty() && overlapsAnInput(bytes)) {
      sources[i] = context_.allocate(bytes.size());
      std::memcpy(sources[i], bytes.data(), bytes.size());
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) setInput(i, {inputs[i].dtype, inputs[i].sizes, sources[i]}, slack);
  try {
    execute(observer);
  } catch (Error& error) {
    explainFailedCheck(error, signature_.inputs, inputs);
    throw;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) collectOutput(i);
  return outputs_;
}

bool LoadedMethod::overlapsAnInput(Bytes bytes) const {
  auto start = reinterpret_cast<uintptr_t>(bytes.data());
  auto next = std::ranges::upper_bound(inputRanges_, uint64_t{start}, {}, &AddressRange::end);
  return next != inputRanges_.end() && next->start < uint64_t{start} + bytes.size();
}

const Tensor& LoadedMethod::mutatedInput(size_t position) const {
  require(position < inputs_.size() && signature_.inputs[position].mutated, Code::Usage, "{} does not mutate input {}",
          signature_.name, position);
  return values_.tensor(inputs_[position].value).tensor;
}

std::optional<Tensor> LoadedMethod::state(std::string_view name) const {
  values_.memory().stateWatch.clearFlags();  // The caller could write to it.
  size_t position = std::ranges::find(signature_.state, name) - signature_.state.begin();
  return position < state_.size() ? std::optional(state_[position]) : std::nullopt;
}

void LoadedMethod::setInput(size_t position, const Tensor& given, Slack slack) {
  const auto& [value, home, names] = inputs_[position];
  if (!values_.isTensor(value)) {
    double number = 0;
    double exported = values_.number(value).number();
    convertElements(given.dtype, given.data, 1, DType::F64, &number, 1);
    require(number == exported, Code::Input, "the input {} was fixed at {} on export, so it cannot be {}",
            signature_.inputs[position].name, exported, number);
    return;
  }
  Variable& input = values_.tensor(value);
  input.tensor.data = home.tensor.data;
  input.capacity = home.capacity;
  input.isConstant = false;
  input.resize(given.sizes);
  if (canBorrow(position, given, slack)) {
    input.tensor.data = given.data;
    input.capacity = given.bytes().size();
    input.isConstant = true;
    for (int alias : names.aliases) values_.tensor(alias).pointAt(input);
  } else if (given.numel() > 0) {
    std::memmove(input.tensor.data, given.data, given.bytes().size());
  }
}

bool LoadedMethod::canBorrow(size_t position, const Tensor& given, Slack slack) const {
  const auto& [value, home, names] = inputs_[position];
  if (names.needsSlack && slack != Slack::Present) return false;
  bool fillsAliases = names.aliases.empty() || given.bytes().size() == home.capacity;
  bool isAligned = reinterpret_cast<uintptr_t>(given.data) % elementSize(given.dtype) == 0;
  return names.isBorrowable && given.numel() > 0 && fillsAliases && isAligned && !values_.memory().holds(given.data);
}

void LoadedMethod::execute(Observer* observer) {
  uint64_t turns = 0;
  size_t next = 0;
  while (next < instructions_.size()) {
    checkForInterruption();
    size_t current = next;
    next = current + 1;
    const Instruction& instruction = instructions_[current];
    locate(instruction.where, [&] {
      if (instruction.action) instruction.action->run(context_, observer);
      if (instruction.condition && !holds(*instruction.condition)) next = instruction.target;
      if (next > current) return;
      // A jump backwards is one turn of a loop.
      ++turns;
      require(!limits_.cancelled || !limits_.cancelled->load(), Code::Execution, "the call was cancelled");
      require(turns <= limits_.maxTurns, Code::Execution, "a loop was stopped after {} turns", limits_.maxTurns);
    });
    if (observer && instruction.action) {
      observer->finishedInstruction(current, instruction.name, instruction.where, instruction.action->results());
    }
  }
}

bool LoadedMethod::holds(int condition) const {
  if (!values_.isTensor(condition)) return values_.number(condition).number() != 0;
  const Variable& flags = values_.tensor(condition);
  flags.requireReadable();
  require(flags.type.dtype == DType::Bool, Code::Format, "the file is damaged: a jump depends on {}", flags.tensor);
  return std::ranges::count(flags.tensor.bytes(), 0) == 0;
}

void LoadedMethod::collectOutput(size_t position) {
  int value = outputValues_[position];
  if (values_.isTensor(value)) {
    values_.tensor(value).requireReadable();
    outputs_[position] = values_.tensor(value).tensor;
    return;
  }
  const Arg& number = values_.number(value);
  Tensor& output = outputs_[position];
  output = {number.type().dtype, {}, &outputNumbers_[position]};
  if (number.is<Sym>()) {
    *output.as<int64_t>() = number.as<Sym>().fixed();
  } else {
    double real = number.number();
    convertElements(DType::F64, &real, 1, output.dtype, output.data, 1);
  }
}

}  // namespace ptec
