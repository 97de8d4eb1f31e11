// The IR: operator calls in execution order, over typed tensors. Integers, even those that vary, are
// arguments rather than values.
#pragma once

#include "ptec/compiler/ir/constant.h"
#include "ptec/ops/args.h"

namespace ptec {

class Graph;
struct Node;

/// A graph's input, a constant, or a node's result.
struct Value : Operand {
  /// The node that computes this, if its operator is `op`.
  Node* from(std::string_view op) const;

  Node* producer = nullptr;
  ConstantPtr constant;
  /// Shown in printed IR. It need not be unique.
  std::string name;
  /// Arguments and outputs that read this. `Graph::removeDeadNodes` counts them, and the builder adds to them.
  int uses = 0;
};
using Values = std::vector<Value*>;

inline Value* asValue(Operand* operand) { return static_cast<Value*>(operand); }

struct Node {
  Args args() const { return {*op, arguments}; }
  /// A tensor argument; null if it is None or a number.
  Value* input(std::string_view name) const;
  Value* input(size_t position = 0) const;
  Values inputs(std::string_view name) const;
  Value* result(size_t index = 0) const { return results[index]; }
  bool is(std::string_view name) const { return op->name == name; }

  void forEachInput(FunctionRef<void(Value*)> visit) const;
  void replaceInputs(FunctionRef<Value*(Value*)> replacement);
  /// Whether the node must be kept, and kept in order, even if nothing reads its results.
  bool hasEffects() const;

  const Op* op = nullptr;
  /// In schema order, with the defaults filled in.
  std::vector<Arg> arguments;
  Values results;
  /// Branches and loop bodies. They see only their own inputs, and the method's symbols.
  std::vector<std::unique_ptr<Graph>> bodies;
  Loc loc;
  /// The result is also written to the first argument. Functionalization removes these.
  bool inPlace = false;
  /// The node checks a condition or gives a symbol its value, so it is never removed.
  bool pinned = false;
};

/// Owns its nodes and values, whose addresses never change.
class Graph {
 public:
  explicit Graph(const OpTable& ops);
  Graph(const Graph&) = delete;
  /// An empty graph for the same method: a body, or the result of a pass.
  std::unique_ptr<Graph> sibling() const;

  const OpTable& ops() const { return *ops_; }
  /// A symbol that the method does not have yet.
  Sym newSymbol(Range range);
  /// Gives a new symbol to each size that only running `node` will tell.
  void nameUnknownSizes(Node& node);
  /// Keeps `newSymbol` from choosing `name`.
  void reserveSymbol(std::string_view name);

  Value* addInput(Type type, std::string name = "");
  Value* addConstant(ConstantPtr constant, std::string name = "");
  /// Appends a node as given. Most code should use a `Builder`, which checks it and infers the types.
  Node& addNode(const Op& op, std::vector<Arg> arguments, const Types& results, Loc loc);

  /// Removes the nodes that nothing needs, here and in the bodies, and counts each value's uses.
  void removeDeadNodes();
  /// Visits this graph and then every body in it, at any depth.
  void forEachGraph(FunctionRef<void(Graph&)> visit);
  void forEachNode(FunctionRef<void(const Node&)> visit) const;

  Values inputs;
  std::vector<Node*> nodes;
  Values outputs;

 private:
  const OpTable* ops_;
  std::shared_ptr<int64_t> symbolCount_;
  std::deque<Value> ownedValues_;
  std::deque<Node> ownedNodes_;
};

Types typesOf(const Values& values);

}  // namespace ptec
