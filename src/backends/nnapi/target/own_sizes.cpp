#include "backends/nnapi/target/own_sizes.h"

#include "ptec/compiler/ir/builder.h"

namespace ptec::nnapi {
namespace {

class Copier {
 public:
  explicit Copier(const Graph& partition) : graph(partition.sibling()) {
    for (const Value* input : partition.inputs) {
      for (const Sym& size : input->type.shape) {
        if (!ownSize(size)) sizes_[toString(size)] = Sym::symbol(format("d{}", symbolCount_++), size.range());
      }
      values_[input] = graph->addInput(ownType(input->type), input->name);
    }
    for (const Node* node : partition.nodes) locate(node->loc, [&] { copy(*node); });
    for (const Value* output : partition.outputs) graph->outputs.push_back(values_.at(output));
    graph->removeDeadNodes();
  }

  std::unique_ptr<Graph> graph;

 private:
  std::optional<Sym> ownSize(const Sym& size) const {
    if (size.isConstant()) return size;
    auto found = sizes_.find(toString(size));
    return found == sizes_.end() ? std::nullopt : std::optional(found->second);
  }

  Type ownType(Type type) const {
    for (Sym& size : type.shape) size = ownSize(size).value();
    return type;
  }

  void copy(const Node& node) {
    std::vector<Arg> args = node.arguments;
    for (Arg& arg : args) {
      // Only a view's target can hold a size that is new, and only one.
      arg.forEachSym([&](Sym& size) { size = ownSize(size).value_or(-1); });
      arg.forEachOperand([&](Operand*& operand) {
        const Value* original = asValue(operand);
        Value*& value = values_[original];
        if (!value) value = graph->addConstant(original->constant, original->name);
        operand = value;
      });
    }
    const Type& type = node.result()->type;
    for (int d = 0; d < type.rank(); ++d) {
      if (!ownSize(type.shape[d]))
        sizes_[toString(type.shape[d])] = inferTypes(graph->ops(), *node.op, args)[0].shape[d];
    }
    Value* result = graph->addNode(*node.op, std::move(args), {ownType(type)}, node.loc).result();
    result->name = node.result()->name;
    values_[node.result()] = result;
  }

  std::unordered_map<const Value*, Value*> values_;
  /// By the text of the method's size.
  std::unordered_map<std::string, Sym> sizes_;
  int symbolCount_ = 0;
};

}  // namespace

std::unique_ptr<Graph> withOwnSizes(const Graph& partition) { return std::move(Copier(partition).graph); }

}  // namespace ptec::nnapi
