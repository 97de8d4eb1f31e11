// A method's values while it runs.
#pragma once

#include <deque>

#include "runtime/memory.h"

namespace ptec {

/// A tensor value. Views and moves point it at other memory, and it has none until then unless its plan gives it some.
struct Variable : Slot {
  /// Becomes another name for `source`'s bytes, keeping its own shape for now.
  void pointAt(const Variable& source);
  void requireReadable() const;
  void requireWritable() const;
  /// Counts all of its capacity, used or not.
  bool overlaps(Bytes bytes) const;

  bool isConstant = false;
  /// The order in which a delegate expects the dims, if not their own. Here the tensor is contiguous all the same.
  Dims order;
};

class ValueTable {
 public:
  ValueTable(const MethodPlan& plan, size_t method, ProgramMemory& memory, const NamedData& namedData);

  bool isTensor(int index) const { return std::holds_alternative<Variable*>(values_[index]); }
  bool isNumber(int index) const;
  /// Null unless the value is a list.
  const ListPlan* list(int index) const { return std::get_if<ListPlan>(&values_[index]); }

  /// Each of these refuses a value of another kind.
  Variable& tensor(int index) const;
  const Arg& number(int index) const;
  /// A tensor that something will write to, with memory of its own if the plan gave it none.
  Variable& output(int index);
  void* temporary(uint64_t bytes) { return memory_.allocate(bytes, "an unplanned tensor"); }
  ProgramMemory& memory() const { return memory_; }
  /// A number that an instruction will compute.
  Arg& computedNumber(int index);

  /// The value as an operator's argument.
  Arg argument(int index) const;
  /// Undoes what an earlier call computed, such as a loop counter that a failure left half-way.
  void resetNumbers();

 private:
  ProgramMemory& memory_;
  std::vector<std::variant<Arg, Variable*, ListPlan>> values_;
  std::deque<Variable> tensors_;
  std::map<int, Arg> firstValues_;
};

}  // namespace ptec
