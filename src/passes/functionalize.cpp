// Every tensor belongs to a storage, whose current value is that of its root. A write to a view is carried up to
// the root, and the storage's other views are taken again when they are next read.
#include <ranges>

#include "passes/passes.h"
#include "passes/replay.h"
#include "passes/write_back.h"

namespace ptec {
namespace {

/// The tensor of which `value` is a view, or null.
const Value* baseOf(const Value* value) {
  const Node* node = value->producer;
  if (!node || !(node->inPlace || node->op->isView())) return nullptr;
  if (!node->arguments[0].is<Operands>()) return node->input();
  size_t position = std::ranges::find(node->results, value) - node->results.begin();
  const Operands& bases = node->arguments[0].as<Operands>();
  return position < bases.size() ? asValue(bases[position]) : nullptr;
}

/// Which values share memory, and which of that memory is written.
class Storages {
 public:
  explicit Storages(const Method& method) {
    method.graph->forEachNode([&](const Node& node) {
      for (const Value* result : node.results) {
        if (const Value* base = baseOf(result)) roots_[result] = rootOf(base);
      }
      if (node.inPlace) written_.insert(rootOf(node.input()));
    });
    for (const Output& output : method.outputs) {
      if (output.writes) written_.insert(method.graph->inputs[*output.writes]);
    }
  }

  const Value* rootOf(const Value* value) const {
    auto found = roots_.find(value);
    return found == roots_.end() ? value : found->second;
  }
  bool isWritten(const Value* root) const { return written_.contains(root); }

 private:
  std::unordered_map<const Value*, const Value*> roots_;
  std::unordered_set<const Value*> written_;
};

class Functionalize final : public Replay, Storages {
 public:
  Functionalize(const Method& method, bool keepsWeights) : Storages(method), keepsWeights_(keepsWeights) {}

 private:
  Val onInput(const Input& input, const Value& old) override {
    if (input.role != Role::User && input.role != Role::State && !isWritten(&old)) {
      if (keepsWeights_ && input.role != Role::Constant) return Replay::onInput(input, old);
      return builder()[builder().graph.addConstant(input.data, old.name)];
    }
    positions_[&old] = result().inputs.size();
    return Replay::onInput({input.name, input.role == Role::User ? Role::User : Role::State, input.data}, old);
  }

  void onNode(const Node& node) override {
    for (const auto& body : node.bodies) {
      require(std::ranges::none_of(body->inputs, [&](const Value* input) { return isWritten(input); }),
              Code::Unsupported, "a branch or loop body writes to its input; clone the input first");
    }
    if (node.inPlace) return replayInPlace(node);
    Replay::onNode(node);
    for (const Value* result : node.results) versions_[result] = versions_[rootOf(result)];
  }

  void replayInPlace(const Node& node) {
    std::vector<Arg> args = translateArguments(node);
    Type target = read(node.input()).type();
    Val updated = builder().call(*node.op, std::move(args)).at(0).to(target.dtype);
    bindResults(node, updated);
    write(node.input(), updated);
    versions_[node.result()] = versions_[rootOf(node.input())];
  }

  /// Applies the operator that made `view` to `base`.
  Val takeView(const Value* view, Val base) {
    const Node& node = *view->producer;
    if (node.inPlace) return base;
    std::vector<Arg> args = node.arguments;
    for (Arg& arg : args) {
      arg.forEachSym([&](Sym& integer) { integer = onSize(integer); });
      // A view reads only the type of any other tensor, such as `other` in `view_as`.
      arg.forEachOperand([&](Operand*& operand) {
        operand = operand == baseOf(view) ? base.value() : Replay::read(asValue(operand)).value();
      });
    }
    return base.builder()
        .call(*node.op, std::move(args))
        .at(std::ranges::find(node.results, view) - node.results.begin());
  }

  Val read(const Value* old) override {
    std::vector<const Value*> stale;
    int64_t current = versions_[rootOf(old)];
    for (const Value* view = old; versions_[view] != current; view = baseOf(view)) stale.push_back(view);
    for (const Value* view : stale | std::views::reverse) {
      bind(view, takeView(view, Replay::read(baseOf(view))));
      versions_[view] = current;
    }
    return Replay::read(old);
  }

  void write(const Value* target, Val values) {
    std::vector<std::pair<const Value*, Val>> updates{{target, values}};
    for (const Value* base = baseOf(target); base; base = baseOf(base)) {
      auto [view, part] = updates.back();
      updates.emplace_back(base, writeThroughView(read(base), part, [&](Val x) { return takeView(view, x); }));
    }
    int64_t version = versions_[rootOf(target)] + 1;
    for (auto [value, updated] : updates) {
      bind(value, updated);
      versions_[value] = version;
    }
  }

  void onOutputs(const Method& source, const Vals& values) override {
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::optional<size_t> target = source.outputs[i].writes) {
        bind(source.graph->inputs[*target], values[i]);
      } else {
        addOutput(values[i], source.outputs[i]);
      }
    }
    for (const Value* input : source.graph->inputs) {
      if (isWritten(input)) addOutput(read(input).to(input->type.dtype), {.writes = positions_.at(input)});
    }
  }

  bool keepsWeights_;
  /// For a root, how often its storage was written; for a view, how often when the view was last taken.
  std::unordered_map<const Value*, int64_t> versions_;
  std::unordered_map<const Value*, size_t> positions_;
};

}  // namespace

void shareState(Model& model) {
  std::unordered_map<std::string, ConstantPtr> initialValues;
  for (const Method& method : model) {
    Storages storages(method);
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      const Input& input = method.inputs[i];
      if (input.role != Role::User && storages.isWritten(method.graph->inputs[i]))
        initialValues.emplace(input.name, input.data);
    }
  }
  for (Method& method : model) {
    for (Input& input : method.inputs) {
      auto found = initialValues.find(input.name);
      if (input.role == Role::User || found == initialValues.end()) continue;
      input.role = Role::State;
      if (input.data->type() == found->second->type()) input.data = found->second;
    }
  }
}

bool isFunctional(const Method& method) {
  bool functional = true;
  method.graph->forEachNode([&](const Node& node) {
    functional &= !node.inPlace && (node.op->kernel || !node.op->decompose || node.op->has(Late));
    for (size_t i = 0; i < node.arguments.size(); ++i)
      functional &= !node.op->params[i].takesTensors() || !node.arguments[i].isNumber();
  });
  return functional;
}

Method functionalized(const Method& method) { return Functionalize(method, false).run(method); }
void functionalize(Method& method) { method = functionalized(method); }
void functionalizeKeepingWeights(Method& method) { method = Functionalize(method, true).run(method); }

}  // namespace ptec
