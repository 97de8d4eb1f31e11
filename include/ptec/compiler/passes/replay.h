// The base of passes that rebuild a method call by call, as an interpreter would run it.
#pragma once

#include <map>
#include <unordered_set>

#include "ptec/compiler/ir/builder.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

/// By default it copies the method through a `Builder`, so types are inferred again, composites are expanded and
/// constants are folded, in bodies too. A subclass overrides only the hooks that it needs.
class Replay {
 public:
  Replay() = default;
  Replay(const Replay&) = delete;
  virtual ~Replay() = default;

  /// Reports every node that fails, not only the first.
  Method run(const Method& source);

 protected:
  /// By default parameters, buffers and constants stay inputs.
  virtual Val onInput(const Input& input, const Value& old);
  virtual Val onConstant(const Value& old);
  /// Called for every node. It translates the arguments, calls one of the next two hooks and binds the results.
  virtual void onNode(const Node& node);
  virtual Vals onCall(const Node& node, std::vector<Arg> args);
  /// Called for control flow and delegates. It calls one of the next four hooks.
  virtual Vals onBodies(const Node& node, std::vector<Arg> args);
  virtual Vals onCond(const Node& node, std::vector<Arg> args);
  /// Also called for a map, which is a scan that carries nothing.
  virtual Vals onScan(const Node& node, std::vector<Arg> args) { return replayBodies(node, std::move(args)); }
  virtual Vals onWhileLoop(const Node& node, std::vector<Arg> args) { return replayBodies(node, std::move(args)); }
  /// By default the subgraph, which its backend has accepted as it is, is copied without calling the hooks for nodes.
  virtual Vals onDelegate(const Node& node, std::vector<Arg> args);
  /// Runs `old` on `inputs`, in the current builder.
  virtual Vals onGraph(const Graph& old, const Vals& inputs);
  /// Called for every integer argument.
  virtual Sym onSize(const Sym& old);
  virtual void onOutputs(const Method& source, const Vals& values);
  /// What an old value has become.
  virtual Val read(const Value* old);

  /// The builder of the graph or body being made.
  Builder& builder() const { return *builder_; }
  Method& result() { return result_; }
  void bind(const Value* old, Val value) { values_[old] = value; }
  std::vector<Arg> translateArguments(const Node& node);
  /// Checks `results` against the types that `node` had, and learns the sizes that it defines.
  void bindResults(const Node& node, const Vals& results);
  void addOutput(Val value, Output output);
  /// The tensors of a list argument, in the current builder.
  Vals valsOf(const Arg& list) const;

 private:
  void replayNode(const Node& node);
  Vals replayBodies(const Node& node, std::vector<Arg> args);
  void keepSymbols(const Sym& size);
  void matchShape(const Type& old, const Type& inferred);

  Method result_;
  Builder* builder_ = nullptr;
  std::unordered_map<const Value*, Val> values_;
  std::map<std::string, Sym> sizes_;
  Problems problems_;
  /// The results of nodes that failed, and of those that depend on them.
  std::unordered_set<const Value*> failed_;
};

}  // namespace ptec
