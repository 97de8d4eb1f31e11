// Turns a serialized FX graph into the IR, call for call and with the types that the exporter recorded.
#pragma once

#include <set>

#include "compiler/import/layouts.h"
#include "compiler/import/operator_names.h"
#include "compiler/import/symbols.h"
#include "compiler/import/tensor_store.h"
#include "ptec/compiler/ir/graph.h"

namespace ptec {

class GraphReader {
 public:
  GraphReader(Json source, Graph& graph, Symbols& symbols, int depth = 0);

  /// Adds an input for each serialized tensor, and for each number that is passed as a rank-0 tensor.
  void addInputs(std::span<const Json> arguments);
  /// Binds a serialized weight that is a tensor subclass. The graph may read its parts, which become constants.
  void addSubclass(Json argument, std::string_view name, TensorSubclass subclass);
  void readNodes();
  /// An output as a tensor, even if it is a number. Null for None.
  Value* readOutput(Json argument);
  /// Adds the checks that depend on the whole graph. Call it once the graph has its outputs.
  void finish() { checkLayoutCopies(graph_, layoutCopies_, symbols_); }

  /// Callers see a complex tensor as such, and the graph as pairs of floats. These leave any other argument alone.
  void takeAsComplex(Json argument, Value* input);
  Value* giveAsComplex(Json argument, Value* output);

  /// The recorded type of the tensor `name`. A complex one has a last dim for its two parts.
  Type typeOf(std::string_view name);
  MemoryLayout layoutOf(std::string_view name);
  Sym storageOffsetOf(std::string_view name);
  /// An integer is given as its size unless it is opaque and `wantsInteger` is false.
  Arg readArgument(Json argument, bool wantsInteger = false);
  /// Whether the inputs read so far tell every symbol in `size`.
  bool isDefined(const Sym& size) const;

  /// Whether the model has parameters or buffers.
  bool hasWeights = false;

 private:
  using Names = std::vector<Json>;

  void readNode(Json node);
  void readOperator(Json node, const ResolvedOperator& resolved);
  void readNumberNode(Json node, std::string_view target);
  /// False if the node is not one of those that the exporter adds for a storage offset.
  bool readStorageOffset(Json node, std::string_view target);
  void keepSizeSource(Json node, const Sym& size);
  void addUnsupported(Json node, const std::string& reason, bool mayHaveEffects);
  std::vector<Arg> matchArguments(Json node, const Op& op, FunctionRef<Arg(Json, const Param&)> read);
  void castForAutocast(const Op& op, std::vector<Arg>& args, DType dtype);
  Node& copyUnlessView(Node& call, std::string_view base, std::string_view result);
  bool hasSamePlace(std::string_view a, std::string_view b);
  void checkContiguous(std::string_view name);
  /// Adds a run-time check of `left <comparison> right`.
  void assertComparison(std::string_view comparison, const Arg& left, const Arg& right, const std::string& message);

  // In control_flow.cpp.
  void readHigherOrder(Json node, std::string_view name);
  void readInline(Json node, bool autocast);
  std::unique_ptr<Graph> readBody(Json argument);
  Operands tensorsAmong(Json argument);

  // In complex.cpp.
  class ComplexCall;
  /// False if the node has nothing to do with complex numbers.
  bool readComplex(Json node, const ResolvedOperator& resolved);
  bool isComplexTensor(Json tensor) const;
  /// A tensor with every write that has reached it so far. A complex one is given as pairs.
  Value* currentValueOf(Json tensor);
  void refuseWriteToComplex(const Value* target) const;

  // In training_calls.cpp.
  /// False unless the node acts as in training.
  bool readTrainingCall(Json node, const ResolvedOperator& resolved);

  // In nms_count.cpp.
  void allowFewBoxes(Json kept);
  bool claimsSeveralBoxes(const Arg& condition) const;

  // In subclasses.cpp.
  /// False unless the node reads a part of a tensor subclass, or looks up rows in one.
  bool readSubclass(Json node, const ResolvedOperator& resolved);
  Value* standIn(const Type& type, std::string_view name, TensorSubclass subclass);
  Value* dequantizeTable(const Type& type, const TensorSubclass& table);

  // In arguments.cpp.
  Arg readArgumentFor(Json argument, const Param& param);
  Sym readSize(Json argument);
  Value* tensorNamed(std::string_view name) const;
  Value* tensorOf(const Arg& arg);
  static Names resultsOf(Json node);
  Types recordedTypes(const Names& results);
  void bind(Json result, Value* value);
  void defineSize(std::string_view name, Value* value);

  Node& add(const Op& op, std::vector<Arg> args, const Types& results);
  Node& add(std::string_view op, std::vector<Arg> args, const Types& results) {
    return add(graph_.ops()[op], std::move(args), results);
  }

  Json source_;
  Graph& graph_;
  Symbols& symbols_;
  int depth_;
  Loc loc_;
  bool autocast_ = false;
  std::unordered_map<std::string_view, Json> tensorMeta_, sizeMeta_;
  /// Tensors, and the numbers that are held as rank-0 tensors.
  std::unordered_map<std::string_view, Value*> values_;
  std::vector<const Value*> sharedWithComplex_;
  /// By the values that stand in for them. The readers of regions share this.
  using Subclasses = std::unordered_map<const Value*, TensorSubclass>;
  std::shared_ptr<Subclasses> subclasses_ = std::make_shared<Subclasses>();
  std::vector<LayoutCopy> layoutCopies_;
  Shape storageOffsets_;
  /// The symbols that have a value by now.
  std::set<std::string> defined_;
};

}  // namespace ptec
