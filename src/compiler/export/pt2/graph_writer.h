// Serializes a graph as FX. There, unlike in the IR, integers are computed by nodes, and bodies are given all the
// constants and sizes that they use.
#pragma once

#include <set>

#include "compiler/export/pt2/size_writer.h"
#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// What the graphs of one program share.
struct ProgramScope {
  /// An identifier like `wanted` that nothing else has.
  std::string newName(std::string_view wanted);

  SizeWriter sizes;
  std::set<std::string> names;
};

/// The constants in `graph` and its bodies, each once.
std::vector<ConstantPtr> constantsOf(const Graph& graph);

class GraphWriter {
 public:
  explicit GraphWriter(ProgramScope& program) : program_(program) {}

  /// These two give the input's name.
  std::string addInput(const Value& value, std::string_view name);
  std::string addInput(const Constant& constant);
  /// Call this once every input and constant of `graph` is added.
  void addNodes(const Graph& graph);
  const std::string& nameOf(const Value* value) const;
  void write(JsonWriter& json, const Values& outputs) const;

 private:
  /// Serialized arguments, each with the name of its parameter.
  using Inputs = std::vector<std::pair<std::string_view, std::string>>;
  struct SizeSource {
    std::string tensor;
    int64_t dim, scale, offset;
  };

  enum class BodyKind : uint8_t { LoopTest, Other };

  std::string defineTensor(const Type& type, std::string_view wanted);
  std::string defineInteger(const Sym& size);
  /// Names a node's result, and gives it as a tensor argument.
  std::string defineResult(const Value* result);
  std::string defineResults(const Node& node);
  std::string defineResultList(const Node& node);
  void learnSizes(const std::string& tensor, const Type& type);

  void addNode(std::string_view target, const Inputs& inputs, const std::string& outputs);
  void addCall(const Node& node);
  void addDelegateCall(const Node& node);
  void addControlFlow(const Node& node);
  std::string bodyArgument(const Graph& body, BodyKind kind, std::span<const ConstantPtr> constants,
                           const Shape& symbols);
  std::string argument(const Param& param, const Arg& arg);
  std::string numberIn(const Value* tensor);

  /// `{"as_int": 2}`, or `{"as_name": ...}` after adding the nodes that compute it.
  std::string integer(const Sym& size);
  std::string compute(const Sym& size);
  std::string arithmetic(std::string_view function, const Sym& left, const Sym& right, const Sym& result);

  ProgramScope& program_;
  Loc loc_;
  /// The test of a loop gives its result outside a tuple.
  bool returnsBareTensor_ = false;
  /// The items of each list, without its brackets.
  JsonWriter inputs_, nodes_, tensors_, integers_, floats_, bools_;
  std::unordered_map<const Value*, std::string> values_;
  /// By identity.
  std::unordered_map<std::string, std::string> constants_;
  /// These two by the size's text.
  std::map<std::string, SizeSource> sources_;
  std::map<std::string, std::string> computed_;
};

/// `{"TAG": CONTENT}`, as an archive writes its unions.
std::string tagged(std::string_view tag, std::string_view content);
/// `{"name": "NAME"}`
std::string tensorCalled(std::string_view name);

}  // namespace ptec
