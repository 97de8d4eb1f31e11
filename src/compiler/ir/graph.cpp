#include "ptec/compiler/ir/graph.h"

#include "ptec/support/limits.h"

namespace ptec {

constexpr std::string_view kNewSymbolPrefix = "n";

Node* Value::from(std::string_view op) const { return producer && producer->is(op) ? producer : nullptr; }

Value* Node::input(std::string_view name) const { return args().has(name) ? input(op->find(name)) : nullptr; }

Value* Node::input(size_t position) const {
  const Arg& arg = arguments[position];
  return arg.is<Operand*>() ? asValue(arg.as<Operand*>()) : nullptr;
}

Values Node::inputs(std::string_view name) const {
  Values values;
  for (Operand* operand : args().operands(name)) values.push_back(asValue(operand));
  return values;
}

void Node::forEachInput(FunctionRef<void(Value*)> visit) const {
  for (const Arg& arg : arguments) arg.forEachOperand([&](Operand* operand) { visit(asValue(operand)); });
}

void Node::replaceInputs(FunctionRef<Value*(Value*)> replacement) {
  for (Arg& arg : arguments) arg.forEachOperand([&](Operand*& operand) { operand = replacement(asValue(operand)); });
}

bool Node::hasEffects() const {
  if (pinned || inPlace || op->has(Effect)) return true;
  return std::ranges::any_of(bodies,
                             [](const auto& body) { return std::ranges::any_of(body->nodes, &Node::hasEffects); });
}

Graph::Graph(const OpTable& ops) : ops_(&ops), symbolCount_(std::make_shared<int64_t>(0)) {}

std::unique_ptr<Graph> Graph::sibling() const {
  auto graph = std::make_unique<Graph>(*ops_);
  graph->symbolCount_ = symbolCount_;
  return graph;
}

Sym Graph::newSymbol(Range range) { return Sym::symbol(format("{}{}", kNewSymbolPrefix, (*symbolCount_)++), range); }

void Graph::nameUnknownSizes(Node& node) {
  for (Value* result : node.results) {
    for (Sym& size : result->type.shape) {
      if (!size.isUnknown()) continue;
      size = newSymbol(size.range());
      node.pinned = true;
    }
  }
}

void Graph::reserveSymbol(std::string_view name) {
  int64_t number = 0;
  if (name.starts_with(kNewSymbolPrefix) && parseNumber(name.substr(kNewSymbolPrefix.size()), number)) {
    *symbolCount_ = std::max(*symbolCount_, number + 1);
  }
}

Value* Graph::addInput(Type type, std::string name) {
  limitRank(std::ssize(type.shape));
  for (const Sym& size : type.shape) size.forEachSymbol([&](const Atom& symbol) { reserveSymbol(symbol.text); });
  Value& input = ownedValues_.emplace_back(Value{{std::move(type)}, nullptr, nullptr, std::move(name)});
  inputs.push_back(&input);
  return &input;
}

Value* Graph::addConstant(ConstantPtr constant, std::string name) {
  Type type = constant->type();
  return &ownedValues_.emplace_back(Value{{std::move(type)}, nullptr, std::move(constant), std::move(name)});
}

Node& Graph::addNode(const Op& op, std::vector<Arg> arguments, const Types& results, Loc loc) {
  limitNodes(nodes.size() + 1);
  for (const Type& type : results) limitRank(std::ssize(type.shape));
  Node& node = ownedNodes_.emplace_back(Node{.op = &op, .arguments = std::move(arguments), .loc = std::move(loc)});
  for (const Type& type : results) node.results.push_back(&ownedValues_.emplace_back(Value{{type}, &node}));
  node.forEachInput([](Value* input) { ++input->uses; });
  nodes.push_back(&node);
  return node;
}

void Graph::removeDeadNodes() {
  for (Value& value : ownedValues_) value.uses = 0;
  for (Value* output : outputs) ++output->uses;
  for (size_t i = nodes.size(); i-- > 0;) {
    Node& node = *nodes[i];
    if (std::ranges::none_of(node.results, &Value::uses) && !node.hasEffects()) {
      nodes[i] = nullptr;
      continue;
    }
    node.forEachInput([](Value* input) { ++input->uses; });
    for (const auto& body : node.bodies) body->removeDeadNodes();
  }
  std::erase(nodes, nullptr);
}

void Graph::forEachGraph(FunctionRef<void(Graph&)> visit) {
  visit(*this);
  for (const Node* node : nodes) {
    for (const auto& body : node->bodies) body->forEachGraph(visit);
  }
}

void Graph::forEachNode(FunctionRef<void(const Node&)> visit) const {
  for (const Node* node : nodes) {
    visit(*node);
    for (const auto& body : node->bodies) body->forEachNode(visit);
  }
}

Types typesOf(const Values& values) {
  Types types;
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

}  // namespace ptec
