// Captures a C++ function by running it on symbolic tensors. The result is what the .pt2 reader gives: every call as
// it was made, with composites, views and in-place writes.
#pragma once

#include <map>

#include "ptec/compiler/import/tree.h"
#include "ptec/compiler/ir/builder.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

class Tracer;
struct TracedList;

/// A tensor whose type is known and whose elements are not. It is valid for as long as its tracer.
class Traced {
 public:
  Traced(Tracer& tracer, Value* value) : tracer_(&tracer), value_(value) {}

  /// Always fails, and points to `Tracer::cond`: a trace could keep only one side of the branch.
  explicit operator bool() const;
  operator Arg() const { return value_; }
  Value* value() const { return value_; }
  Tracer& tracer() const { return *tracer_; }

  const Type& type() const { return value_->type; }
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  Sym size(int64_t dim) const { return type().size(dim); }

  /// Calls an operator with this as its first argument. "aten::" may be left out of `name`.
  template <class... T>
  Traced op(std::string_view name, const T&... rest) const;
  template <class... T>
  TracedList ops(std::string_view name, const T&... rest) const;
  /// The same in place, so `x.update("add.Tensor", y)` is PyTorch's `x.add_(y)`.
  template <class... T>
  Traced update(std::string_view name, const T&... rest) const;

 private:
  Tracer* tracer_;
  Value* value_;
};

struct TracedList : std::vector<Traced> {
  using vector::vector;
  operator Arg() const;
};

using TracedTree = Tree<Traced>;

class Tracer {
 public:
  using Branch = FunctionRef<TracedTree()>;
  using RowFunction = FunctionRef<TracedTree(const TracedTree& row)>;

  /// `ops` is `allOps()`, or a table with operators of your own.
  explicit Tracer(const OpTable& ops, std::string methodName = "forward");
  Tracer(const Tracer&) = delete;

  /// A dynamic dim, for the shapes of inputs.
  Sym dim(const std::string& name, Range range);
  /// Each of these adds the next positional argument.
  Traced input(const std::string& name, Type type);
  TracedTree inputs(const std::string& name, const Tree<Type>& types);
  Traced parameter(const std::string& name, OwnedTensor data);
  /// If it is updated, it keeps its value from one call of the program to the next.
  Traced buffer(const std::string& name, OwnedTensor data);
  /// The same, for elements that are read only when they are needed.
  Traced parameter(const std::string& name, const ConstantPtr& data);
  Traced buffer(const std::string& name, const ConstantPtr& data);
  Traced constant(OwnedTensor data);

  /// The first result of a call. "aten::" may be left out of `name`.
  template <class... T>
  Traced op(std::string_view name, const T&... args) {
    return first(call(name, {Arg(args)...}));
  }
  TracedList call(std::string_view name, std::vector<Arg> args, bool inPlace = false);

  /// The branches may use any tensor from outside, and must give the same nesting, dtypes and ranks.
  TracedTree cond(Traced predicate, Branch ifTrue, Branch ifFalse);
  /// Runs `function` on each row of the tensors, and stacks its results.
  TracedTree map(const TracedTree& tensors, RowFunction function);
  /// Calls a method at any stage, even a lowered one, on the leaves of `arguments`. Its parameters and buffers
  /// become this method's, under `name`; calls with the same name share them.
  TracedTree include(const std::string& name, const Method& callee, const TracedTree& arguments);

  /// Ends the trace.
  Method finish(const TracedTree& outputs);

  /// The module path that errors about the next calls will name.
  std::string module;

 private:
  friend class Traced;

  /// The method's graph or a body. Bodies see only their own inputs, so what they use from outside becomes one.
  struct Scope {
    Graph* graph;
    /// A value of the enclosing scope, and the input that stands for it.
    std::vector<std::pair<Value*, Value*>> captures;
  };
  struct Body {
    std::unique_ptr<Graph> graph;
    std::vector<std::pair<Value*, Value*>> captures;
    TreeSpec outputs;
  };

  static Traced first(const TracedList& results);
  Graph& current() const;
  Traced own(Value* value, const Graph& graph);
  Value* reach(Value* value, size_t depth);
  Value* reach(Value* value) { return reach(value, scopes_.size() - 1); }
  Traced addInput(Input input, Type type);
  Loc locationOf(const Op& op) const;
  Body traceBody(FunctionRef<TracedTree(Graph&)> trace);
  TracedTree callBodies(std::string_view op, std::vector<Arg> args, std::span<Body> bodies);

  Method method_;
  std::vector<Scope> scopes_;
  std::vector<TreeSpec> arguments_;
  std::unordered_map<const Value*, const Graph*> owners_;
  std::map<std::string, Sym> dims_;
  /// The bodies of failed calls, which live on so that a stray tensor of theirs is an error, not a dangling pointer.
  std::vector<std::unique_ptr<Graph>> abandoned_;
  int inclusions_ = 0;
};

/// The types that a call in `graph` gives, with new symbols for the sizes that depend on data.
Types typesOfCall(const Graph& graph, const Op& op, std::vector<Arg> args);

template <class... T>
Traced Traced::op(std::string_view name, const T&... rest) const {
  return tracer_->op(name, *this, rest...);
}

template <class... T>
TracedList Traced::ops(std::string_view name, const T&... rest) const {
  return tracer_->call(name, {Arg(*this), Arg(rest)...});
}

template <class... T>
Traced Traced::update(std::string_view name, const T&... rest) const {
  return Tracer::first(tracer_->call(name, {Arg(*this), Arg(rest)...}, /*inPlace=*/true));
}

// Arithmetic and comparisons between two tensors, or a tensor and a number.
#define PTEC_OPERATOR(symbol, name)                                               \
  inline Traced operator symbol(Traced a, const Arg& b) { return a.op(name, b); } \
  template <class T>                                                              \
    requires(!std::same_as<T, Traced> && std::convertible_to<T, Arg>)             \
  Traced operator symbol(const T& a, Traced b) {                                  \
    return b.tracer().op(name, a, b);                                             \
  }
PTEC_OPERATOR(+, "add.Tensor")
PTEC_OPERATOR(-, "sub.Tensor")
PTEC_OPERATOR(*, "mul.Tensor")
PTEC_OPERATOR(/, "div.Tensor")
PTEC_OPERATOR(<, "lt.Tensor")
PTEC_OPERATOR(<=, "le.Tensor")
PTEC_OPERATOR(>, "gt.Tensor")
PTEC_OPERATOR(>=, "ge.Tensor")
#undef PTEC_OPERATOR
inline Traced operator-(Traced a) { return a.op("neg"); }

}  // namespace ptec
