// Turns in-place writes into new values.
//
// A tensor and its views share a storage, and the tensor that owns the memory is its root. A write to a view becomes a
// new value of the root. The other views are then stale, and are taken from the new root when they are next read.
#include <ranges>
#include <set>

#include "compiler/ir/storages.h"
#include "compiler/passes/write_back.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/replay.h"
#include "support/checks.h"

namespace ptec {
namespace {

/// The exporter reasons as if every size were at least 2, so what it recorded may be wrong when one is smaller.
bool differsWhenASizeIs(int64_t small, const Sym& recorded, const Sym& actual) {
  if (recorded == actual) return false;
  bool differs = false;
  Sym difference = recorded - actual;
  difference.forEachSymbol([&](const Atom& chosen) {
    if (!chosen.range.contains(small)) return;
    auto makeSmall = [&](const Atom& symbol) {
      return symbol.text == chosen.text ? Sym(small) : Sym::symbol(symbol.text, symbol.range);
    };
    try {
      differs |= !mayEqual(0, difference.substitute(makeSmall));
    } catch (const Error&) {
      differs = true;  // One of the two divides by zero there.
    }
  });
  return differs;
}

/// What becomes of the parameters and buffers that are never written.
enum class Weights : uint8_t { BecomeConstants, StayInputs };

class Functionalize final : public Replay, Storages {
 public:
  Functionalize(const Method& method, Weights weights) : Storages(method), weights_(weights) {}

 private:
  Val onInput(const Input& input, const Value& old) override {
    if (input.role != Role::User && input.role != Role::State && !isWritten(&old)) {
      if (weights_ == Weights::StayInputs && input.role != Role::Constant) return Replay::onInput(input, old);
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
    for (const Value* result : node.results) {
      versions_[result] = versions_[rootOf(result)];
      if (result->uses > 0) checkRecordedSizes(result);
      if (isWritten(rootOf(result)) && isLastHolder(result)) lastHolders_.insert(result);
    }
  }

  /// Whether the storage can be seen only through `value` from now on, so that a write need not be carried past it.
  bool isLastHolder(const Value* value) {
    const Value* base = baseOf(value);
    if (!base) return true;
    if (base->uses > 1 || !lastHolders_.contains(base) || value->producer->results.size() > 1) return false;
    return value->producer->inPlace || isInvertible(read(base), [&](Val x) { return takeView(value, x); });
  }

  /// The result of an in-place call is only another name for the tensor that was written.
  const Value* original(const Value* value) const {
    auto found = originals_.find(value);
    return found == originals_.end() ? value : found->second;
  }

  /// Checks at run time each recorded size that may be wrong. The model may have read it, and used it as a number.
  void checkRecordedSizes(const Value* old) {
    Val value = Replay::read(old);
    Shape shape = value.shape();
    for (int d = 0; d < old->type.rank(); ++d) {
      const Sym& recorded = old->type.shape[d];
      const Sym& actual = value.shape()[d];
      bool mayDiffer = differsWhenASizeIs(0, recorded, actual) || differsWhenASizeIs(1, recorded, actual);
      if (!mayDiffer || onSize(recorded) == actual) continue;
      // Only a size that is known to be 1 broadcasts.
      if (recorded == 1) shape[d] = 1;
      std::string assumption = format("{} == {}", actual, recorded);
      bool isNew = checked_.emplace(&builder().graph, assumption).second;
      if (!isNew) continue;
      Val holds = builder().number(actual).eq(onSize(recorded));
      builder().assertTrue(holds, std::string(kAssumptionPrefix) + assumption);
    }
    if (shape != value.shape()) bind(old, value.view(shape));
  }

  void replayInPlace(const Node& node) {
    originals_[node.result()] = original(node.input());
    std::vector<Arg> args = translateArguments(node);
    Type target = read(node.input()).type();
    Val updated = builder().call(*node.op, std::move(args)).at(0).to(target.dtype);
    bindResults(node, updated);
    write(original(node.input()), updated);
    if (isLastHolder(node.result())) lastHolders_.insert(node.result());
  }

  /// Applies the operator that made `view` to `base`.
  Val takeView(const Value* view, Val base) {
    const Node& node = *view->producer;
    std::vector<Arg> args = node.arguments;
    for (Arg& arg : args) {
      arg.forEachSym([&](Sym& integer) { integer = onSize(integer); });
      // A view reads only the type of any other tensor, such as `other` in `view_as`.
      arg.forEachOperand([&](Operand*& operand) {
        operand = operand == baseOf(view) ? base.value() : Replay::read(asValue(operand)).value();
      });
    }
    size_t position = std::ranges::find(node.results, view) - node.results.begin();
    return base.builder().call(*node.op, std::move(args)).at(position);
  }

  Val read(const Value* old) override {
    old = original(old);
    std::vector<const Value*> stale;
    int64_t current = versions_[rootOf(old)];
    for (const Value* view = old; versions_[view] != current; view = original(baseOf(view))) stale.push_back(view);
    for (const Value* view : stale | std::views::reverse) {
      bind(view, takeView(view, Replay::read(original(baseOf(view)))));
      versions_[view] = current;
    }
    return Replay::read(old);
  }

  /// Each of `views` is a view of the next, and the last is one of `base`.
  Val takeViews(std::span<const Value* const> views, Val base) {
    for (const Value* view : views | std::views::reverse) base = takeView(view, base);
    return base;
  }

  void write(const Value* target, Val values) {
    // From `target` up to the first tensor that holds all that can still be seen of the storage.
    std::vector<const Value*> chain{target};
    while (baseOf(chain.back()) && !lastHolders_.contains(chain.back()))
      chain.push_back(original(baseOf(chain.back())));
    // A view such as `expand` holds an element several times, so it cannot be updated itself. The write goes directly
    // to the base of the last such view.
    size_t direct = 0;
    for (size_t i = 1; i < chain.size(); ++i) {
      if (!isInvertible(read(chain[i]), [&](Val x) { return takeView(chain[i - 1], x); })) direct = i;
    }
    std::vector<std::pair<const Value*, Val>> updates;
    auto carry = [&](size_t from, size_t to) {
      std::span<const Value* const> views = std::span(chain).subspan(from, to - from);
      values = writeThroughView(read(chain[to]), values, [&](Val x) { return takeViews(views, x); });
    };
    if (direct > 0) carry(0, direct);
    updates.emplace_back(chain[direct], values);
    for (size_t i = direct + 1; i < chain.size(); ++i) {
      carry(i - 1, i);
      updates.emplace_back(chain[i], values);
    }
    int64_t version = ++versions_[rootOf(target)];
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

  Weights weights_;
  /// For a root, how many times its storage has been written. For a view, that count when the view was last taken.
  std::unordered_map<const Value*, int64_t> versions_;
  std::unordered_map<const Value*, const Value*> originals_;
  std::unordered_set<const Value*> lastHolders_;
  std::unordered_map<const Value*, size_t> positions_;
  std::set<std::pair<const Graph*, std::string>> checked_;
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
    bool isUnexpanded = node.op->decompose && !node.op->kernel && !node.op->has(Late);
    if (node.inPlace || isUnexpanded) functional = false;
    for (size_t i = 0; i < node.arguments.size(); ++i) {
      if (node.op->params[i].takesTensors() && node.arguments[i].isNumber()) functional = false;
    }
  });
  return functional;
}

Method functionalized(const Method& method) { return Functionalize(method, Weights::BecomeConstants).run(method); }
void functionalize(Method& method) { method = functionalized(method); }
void functionalizeKeepingWeights(Method& method) { method = Functionalize(method, Weights::StayInputs).run(method); }

}  // namespace ptec
