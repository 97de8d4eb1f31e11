// Builds graphs as expressions: `x * x.op("sigmoid")`.
//
// The builder does what PyTorch does on the way to a kernel, so that no decomposition or rewrite has to:
// it fills in defaults, wraps numbers, casts pointwise operands to one dtype, computes 16-bit floats in
// float32, expands composite operators, and folds calls on constants.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

class Builder;

/// A value, and the builder in which to go on computing with it. Null stands for None.
class Val {
 public:
  Val() = default;
  Val(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  explicit operator bool() const { return value_ != nullptr; }
  operator Arg() const { return value_; }
  Value* value() const { return value_; }
  Builder& builder() const { return *builder_; }

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return type().rank(); }
  Sym size(int64_t dim) const { return type().size(dim); }
  Sym numel() const { return type().numel(); }

  /// Calls an operator with this as its first argument. "aten::" may be left out of `name`.
  template <class... T>
  Val op(std::string_view name, const T&... rest) const;
  template <class... T>
  Vals ops(std::string_view name, const T&... rest) const;

  // As in PyTorch. Those that would change nothing add no node.
  Val to(DType dtype) const;
  Val view(Shape shape) const;
  Val expand(const Shape& shape) const;
  Val permute(const Dims& order) const;
  Val transpose(int64_t a, int64_t b) const;
  Val movedim(int64_t from, int64_t to) const;
  Val unsqueeze(int64_t dim) const;
  /// The dim must have size 1.
  Val squeeze(int64_t dim) const;
  Val flatten(int64_t first = 0, int64_t last = -1) const;
  Val slice(int64_t dim, const Sym& start, const Sym& end, const Sym& step = 1) const;
  Val select(int64_t dim, const Sym& index) const;
  /// These reduce nothing if `dims` is empty.
  Val sum(const Dims& dims, bool keepdim = false) const;
  Val mean(const Dims& dims, bool keepdim = false) const;
  Val amax(const Dims& dims, bool keepdim = false) const;
  Val eq(const Arg& other) const { return op("eq.Tensor", other); }
  Val ne(const Arg& other) const { return op("ne.Tensor", other); }

 private:
  Builder* builder_ = nullptr;
  Value* value_ = nullptr;
};

struct Vals : std::vector<Val> {
  using vector::vector;
  Vals(Val only) : vector{only} {}
  operator Arg() const;
};

class Builder {
 public:
  explicit Builder(Graph& graph) : graph(graph) {}
  Builder(const Builder&) = delete;

  Val operator[](Value* value) { return {*this, value}; }

  /// The first result of a call. "aten::" may be left out of `name`.
  template <class... T>
  Val op(std::string_view name, const T&... args) {
    return call(name, {Arg(args)...}).at(0);
  }
  Vals call(std::string_view name, std::vector<Arg> args);
  Vals call(const Op& op, std::vector<Arg> args);
  Vals call(const Op& op, std::vector<Arg> args, std::vector<std::unique_ptr<Graph>> bodies);
  /// Adds or folds exactly this call, whose arguments must be complete.
  Vals append(const Op& op, std::vector<Arg> args);

  Val constant(ConstantPtr constant) { return (*this)[graph.addConstant(std::move(constant))]; }
  /// These two give a vector.
  Val constant(std::span<const int64_t> elements);
  Val constant(std::span<const double> elements, DType dtype);
  /// A Python number, which counts in promotion only by its category. A tensor is passed through.
  Val number(const Arg& number);
  /// The only element of `tensor`, as such a number.
  Val item(Val tensor);
  /// `value` is a number, or a tensor that is broadcast.
  Val full(Shape shape, const Arg& value, DType dtype);
  Val arange(const Sym& count, DType dtype = DType::I64);
  /// Makes a run fail unless every element of `condition` holds.
  void assertTrue(Val condition, std::string_view message);

  /// The only element of `integer` as a size, which the caller knows to lie in `range`.
  Sym defineSize(Val integer, Range range);
  enum class Bound : uint8_t { Given, Guessed };
  /// The same, but a run fails if it lies outside. `name` is what the archive calls that size, if anything.
  Sym boundedSize(Val integer, Range range, std::string_view name, Bound bound = Bound::Given);

  Graph& graph;
  /// The call that a pass is rebuilding, if any. Its types may hold bounds that its arguments do not tell.
  const Node* source = nullptr;
  /// Given to new nodes.
  Loc loc;
  /// Whether `Late` operators are expanded too.
  bool expandsLate = false;
  /// Whether operators that have a stock form are replaced by it.
  bool expandsStockForms = false;

 private:
  Vals expand(const Op& op, std::vector<Arg> args);
  Vals resultsOf(Node& node);
  void promoteOperands(const Op& op, std::vector<Arg>& args, DType dtype);
  Vals callWidened(const Op& op, std::vector<Arg> args, DType half);

  int depth_ = 0;
};

/// The types that `op` gives for `args`, found by decomposing it if it has no rule of its own.
Types inferTypes(const OpTable& ops, const Op& op, std::span<const Arg> args);

/// What a decomposition gets: the call's arguments, and the means to build its results.
class Call : public Args {
 public:
  Call(Builder& builder, const Op& op, std::span<const Arg> args) : Args(op, args), b(builder) {}

  /// A tensor or number. Null if it is None, or if the operator has no such parameter.
  Val operator[](std::string_view name) const { return has(name) ? b.number(arg(name)) : Val(); }
  /// The first argument, whatever its name.
  Val input() const { return b.number(all()[0]); }
  Vals tensors(std::string_view name) const;
  /// Leaves this call to its kernel.
  Vals keep() const { return b.append(op(), {all().begin(), all().end()}); }
  /// Calls another operator, passing each of its parameters the argument of the same name.
  Vals forward(std::string_view name) const;

  Builder& b;
};

template <class... T>
Val Val::op(std::string_view name, const T&... rest) const {
  return ops(name, rest...).at(0);
}

template <class... T>
Vals Val::ops(std::string_view name, const T&... rest) const {
  type();  // Refuses None.
  return builder_->call(name, {Arg(*this), Arg(rest)...});
}

Val cat(const Vals& tensors, int64_t dim);
Val where(Val condition, const Arg& ifTrue, const Arg& ifFalse);

// Arithmetic, comparisons and logic between two values, or a value and a number.
#define PTEC_OPERATOR(symbol, name)                                         \
  inline Val operator symbol(Val a, const Arg& b) { return a.op(name, b); } \
  template <class T>                                                        \
    requires(!std::same_as<T, Val> && std::convertible_to<T, Arg>)          \
  Val operator symbol(const T& a, Val b) {                                  \
    return b.builder().op(name, a, b);                                      \
  }
PTEC_OPERATOR(+, "add.Tensor")
PTEC_OPERATOR(-, "sub.Tensor")
PTEC_OPERATOR(*, "mul.Tensor")
PTEC_OPERATOR(/, "div.Tensor")
PTEC_OPERATOR(<, "lt.Tensor")
PTEC_OPERATOR(<=, "le.Tensor")
PTEC_OPERATOR(>, "gt.Tensor")
PTEC_OPERATOR(>=, "ge.Tensor")
PTEC_OPERATOR(&, "logical_and")
PTEC_OPERATOR(|, "logical_or")
#undef PTEC_OPERATOR
inline Val operator-(Val a) { return a.op("neg"); }
inline Val operator~(Val a) { return a.op("logical_not"); }

}  // namespace ptec
