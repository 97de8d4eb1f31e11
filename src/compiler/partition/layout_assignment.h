// Layout assignment for a target. Each value is held with its dims in whichever order its producer found natural, and
// is transposed only when a reader insists on another. So convolution chains stay in NHWC, and permutes are free.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// A value's dims from outermost to innermost in memory.
using Order = Dims;
Order plainOrder(int rank);
inline Order nhwc() { return {0, 2, 3, 1}; }
Shape inOrder(const Shape& shape, const Order& order);
/// How far from the outermost `dim` lies.
int placeOf(int64_t dim, const Order& order);
/// The order of the other dims, once `dim` is gone.
Order without(int64_t dim, const Order& order);

/// Which of a target's own tensors hold each value of a partition.
class LayoutAssignment {
 public:
  using Id = uint32_t;

  explicit LayoutAssignment(const OpTable& ops) : scratch_(ops), folder_(scratch_) {}
  virtual ~LayoutAssignment() = default;

  /// The order in which `value` was produced.
  Order orderOf(const Value* value) const;
  /// The tensor that holds `value` in `order`, quantized if that is how it was produced.
  Id getAsHeld(const Value* value, const Order& order);
  /// The same as float32.
  Id get(const Value* value, const Order& order);
  Id get(const Value* value) { return get(value, orderOf(value)); }
  void set(const Value* value, Id id, const Order& order) { held_[value] = {{id, order}}; }
  /// Binds `value` to the bytes of `id`, which hold it in `order`.
  void setReshaped(const Value* value, Id id, const Order& order);

  /// For an elementwise node: the order of its largest operand, unless a smaller one cannot be brought to it.
  Order commonOrder(const Node& node) const;
  /// An order for the input of a linear layer: one whose last dim is innermost.
  Order orderForLinear(const Value* input) const;
  /// An operand as float32, laid out so that it broadcasts against a result in `order`.
  Id aligned(const Value* operand, const Order& order);

  /// These lower `permute_copy` and `view_copy`.
  void permute(const Node& node);
  void view(const Node& node);

  /// Constants are rearranged at conversion, with the IR's operators.
  Val constantOf(const Value* value) { return folder_.constant(value->constant); }
  Id addConstant(Val constant);
  Id addNumber(double number) { return addConstant(folder_.full({1}, number, DType::F32)); }
  Builder& folder() { return folder_; }

 private:
  virtual Id store(const ConstantPtr& constant) = 0;
  virtual Id transpose(Id tensor, const Dims& permutation) = 0;
  virtual bool canReshapeTo(const Shape& dims) const = 0;
  virtual Id reshape(Id tensor, const Shape& dims) = 0;
  /// `tensor` itself, unless it is quantized.
  virtual Id dequantize(Id tensor) = 0;

  struct Held {
    Id id;
    Order order;
  };

  Graph scratch_;
  Builder folder_;
  std::unordered_map<const Value*, std::vector<Held>> held_;
  std::unordered_map<std::string, Id> constants_;
  /// By the id that each was converted from.
  std::unordered_map<Id, Id> floats_;
};

}  // namespace ptec
