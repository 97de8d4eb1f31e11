#include "runtime/values.h"

namespace ptec {

void Variable::pointAt(const Variable& source) {
  source.requireReadable();
  tensor.data = source.tensor.data;
  capacity = source.capacity;
  isConstant = source.isConstant;
}

void Variable::requireReadable() const {
  require(tensor.data != nullptr, Code::Format, "the file is damaged: a tensor is used before it has any memory");
}

void Variable::requireWritable() const {
  requireReadable();
  require(!isConstant, Code::Format, "the file is damaged: an instruction writes to a constant");
}

bool Variable::overlaps(Bytes bytes) const {
  auto own = reinterpret_cast<uintptr_t>(tensor.data);
  auto other = reinterpret_cast<uintptr_t>(bytes.data());
  return std::max(own, other) < std::min<uint64_t>(own + capacity, other + bytes.size());
}

ValueTable::ValueTable(const MethodPlan& plan, size_t method, ProgramMemory& memory, const NamedData& namedData)
    : memory_(memory) {
  values_.reserve(plan.values.size());
  for (const ValuePlan& value : plan.values) {
    if (const auto* literal = std::get_if<Arg>(&value)) values_.emplace_back(*literal);
    if (const auto* items = std::get_if<ListPlan>(&value)) values_.emplace_back(*items);
    const auto* planned = std::get_if<TensorPlan>(&value);
    if (!planned) continue;
    void* data = memory.locate(method, *planned, namedData);
    if (!data && planned->bytes() == 0) data = memory.allocate(0, "an empty tensor");
    bool isConstant = planned->arena == 0 && planned->hasContents();
    Variable variable{Slot({planned->dtype, planned->sizes, data}), isConstant, planned->order};
    values_.emplace_back(&tensors_.emplace_back(std::move(variable)));
  }
}

bool ValueTable::isNumber(int index) const {
  const Arg* literal = std::get_if<Arg>(&values_[index]);
  return literal && literal->isNumber();
}

Variable& ValueTable::tensor(int index) const {
  require(isTensor(index), Code::Format, "the file is damaged: value {} should be a tensor", index);
  return *std::get<Variable*>(values_[index]);
}

const Arg& ValueTable::number(int index) const {
  require(isNumber(index), Code::Format, "the file is damaged: value {} should be a number", index);
  return std::get<Arg>(values_[index]);
}

Variable& ValueTable::output(int index) {
  Variable& variable = tensor(index);
  if (!variable.tensor.data) variable.tensor.data = temporary(variable.capacity);
  variable.requireWritable();
  return variable;
}

Arg& ValueTable::computedNumber(int index) {
  firstValues_.try_emplace(index, number(index));
  return std::get<Arg>(values_[index]);
}

Arg ValueTable::argument(int index) const {
  if (isTensor(index)) return &tensor(index);
  const ListPlan* items = list(index);
  if (!items) return std::get<Arg>(values_[index]);
  Operands tensors;
  Shape integers;
  for (int item : items->items) {
    if (items->holdsTensors) {
      tensors.push_back(item == ListPlan::kNone ? nullptr : &tensor(item));
    } else {
      integers.push_back(number(item).as<Sym>());
    }
  }
  return items->holdsTensors ? Arg(tensors) : Arg(integers);
}

void ValueTable::resetNumbers() {
  for (const auto& [index, first] : firstValues_) values_[index] = first;
}

}  // namespace ptec
