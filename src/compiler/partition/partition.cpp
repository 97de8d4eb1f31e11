// Nodes are put into stages that run one after another, and whose owners take turns: the portable kernels, then
// each target. A node goes into its owner's first stage that is not before any of its inputs'. So no stage depends
// on a later one, which rules out cycles without ever searching for them.
#include "compiler/partition/partition.h"

#include <map>
#include <numeric>
#include <utility>

#include "compiler/ir/structure.h"
#include "compiler/partition/decompose_refused.h"
#include "compiler/partition/lowered_module.h"

namespace ptec {
namespace {

class Partitioner {
 public:
  Partitioner(Graph& graph, Targets targets) : graph_(graph), targets_(targets), owners_(targets.size() + 1) {}

  void run(std::vector<Assignment>& assignments) {
    graph_.removeDeadNodes();
    assignStages();
    giveBackIdleGroups();
    giveBackOuterReshapes();
    std::map<size_t, std::vector<Node*>> stages;
    for (Entry& entry : entries_) {
      stages[entry.stage].push_back(entry.node);
      if (entry.node->op->has(Reshapes) || !entry.node->bodies.empty()) continue;
      assignments.push_back({entry.node->op->name, entry.node->loc,
                             isDelegated(entry) ? targetOf(entry.stage).id() : "", std::move(entry.reason)});
    }
    graph_.nodes.clear();
    for (const auto& [stage, nodes] : stages) {
      if (stage % owners_ == 0) {
        graph_.nodes.insert(graph_.nodes.end(), nodes.begin(), nodes.end());
      } else {
        outlineInParts(nodes, targetOf(stage));
      }
    }
  }

  void runWhole() {
    graph_.removeDeadNodes();
    Problems problems;
    for (Node* node : graph_.nodes) {
      Entry entry{node};
      if (chooseOwner(entry) != 0) continue;
      Error error(Code::Unsupported,
                  format("{} cannot take the whole program: {}; partition it instead", targets_[0]->id(),
                         node->bodies.empty() ? entry.reason : "it has a subgraph"));
      error.where = node->loc;
      problems.add(std::move(error));
    }
    problems.throwIfAny();
    if (!graph_.nodes.empty()) outline(std::exchange(graph_.nodes, {}), *targets_[0]);
  }

 private:
  struct Entry {
    Node* node;
    size_t stage = 0;
    Refusal reason;
  };

  bool isDelegated(const Entry& entry) const { return entry.stage % owners_ != 0; }
  const Target& targetOf(size_t stage) const { return *targets_[stage % owners_ - 1]; }
  size_t firstStageOf(size_t owner, size_t earliest) const {
    return earliest + (owner + owners_ - earliest % owners_) % owners_;
  }

  /// Calls `visit` with the position of each node in the same stage that `entry` reads.
  void forEachStageInput(const Entry& entry, FunctionRef<void(size_t)> visit) const {
    entry.node->forEachInput([&](const Value* input) {
      if (input->producer && entries_[positions_.at(input->producer)].stage == entry.stage)
        visit(positions_.at(input->producer));
    });
  }

  size_t chooseOwner(Entry& entry) const {
    if (entry.node->hasEffects() || !entry.node->bodies.empty()) {
      entry.reason = "it checks a condition or finds a size";
      return 0;
    }
    for (size_t i = 0; i < targets_.size(); ++i) {
      Refusal refusal = locate(entry.node->loc, [&] { return targets_[i]->refuses(*entry.node); });
      if (refusal.empty()) return i + 1;
      if (entry.reason.empty()) entry.reason = std::move(refusal);
    }
    return 0;
  }

  void assignStages() {
    // Later nodes may use a size that a node with effects defines, or rely on its check, so none moves before it.
    size_t barrier = 0;
    for (Node* node : graph_.nodes) {
      size_t earliest = barrier;
      node->forEachInput([&](const Value* input) {
        if (input->producer) earliest = std::max(earliest, entries_[positions_.at(input->producer)].stage);
      });
      positions_[node] = entries_.size();
      Entry& entry = entries_.emplace_back(node);
      entry.stage = firstStageOf(chooseOwner(entry), earliest);
      if (node->hasEffects()) barrier = entry.stage;
    }
  }

  /// A call to a delegate costs more than moving a few elements.
  static bool justifiesDelegate(const Node& node) {
    constexpr uint64_t kWorthMoving = 64 << 10;
    return !node.op->has(Moves) || (!node.op->has(Reshapes) && node.result()->type.maxBytes() >= kWorthMoving);
  }

  /// Returns to the portable kernels each connected group that does no real work, or reads nothing but constants.
  void giveBackIdleGroups() {
    std::vector<size_t> parents(entries_.size());
    std::iota(parents.begin(), parents.end(), 0);
    auto groupOf = [&](size_t i) {
      while (parents[i] != i) i = parents[i] = parents[parents[i]];
      return i;
    };
    for (size_t i = 0; i < entries_.size(); ++i)
      forEachStageInput(entries_[i], [&](size_t input) { parents[groupOf(input)] = groupOf(i); });

    std::vector<bool> works(entries_.size());
    std::vector<bool> hasInput(entries_.size());
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (!isDelegated(entries_[i])) continue;
      if (justifiesDelegate(*entries_[i].node)) works[groupOf(i)] = true;
      entries_[i].node->forEachInput([&](const Value* input) {
        if (!input->constant && !input->producer) hasInput[groupOf(i)] = true;
        if (input->producer && groupOf(positions_.at(input->producer)) != groupOf(i)) hasInput[groupOf(i)] = true;
      });
    }
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (isDelegated(entries_[i]) && !(works[groupOf(i)] && hasInput[groupOf(i)])) {
        entries_[i].reason = "on its own it is not worth a call to the delegate";
        moveToPortable(i);
      }
    }
  }

  /// Moves a node to the portable stage after its own. Its readers in the stages between follow in `settle`.
  void moveToPortable(size_t position) { entries_[position].stage = firstStageOf(0, entries_[position].stage); }

  /// Outside a delegate a reshape of a fixed size is free, but at its edge it is a copy.
  void giveBackOuterReshapes() {
    settle();
    auto isFree = [&](const Entry& entry) {
      return isDelegated(entry) && entry.node->op->has(Reshapes) && entry.node->input()->type.isStatic();
    };
    std::vector<bool> readInStage(entries_.size());
    for (size_t i = entries_.size(); i-- > 0;) {
      if (isFree(entries_[i]) && !readInStage[i]) moveToPortable(i);
      forEachStageInput(entries_[i], [&](size_t input) { readInStage[input] = true; });
    }
    for (Entry& entry : entries_) {
      if (!isFree(entry)) continue;
      const Node* producer = entry.node->input()->producer;
      size_t before = entry.stage - entry.stage % owners_;
      if (!producer || entries_[positions_.at(producer)].stage <= before) entry.stage = before;
    }
    settle();
  }

  /// Restores the order of stages after nodes have moved. With one target nothing ever has to.
  void settle() {
    for (Entry& entry : entries_) {
      entry.node->forEachInput([&](const Value* input) {
        if (input->producer)
          entry.stage = firstStageOf(entry.stage % owners_,
                                     std::max(entry.stage, entries_[positions_.at(input->producer)].stage));
      });
    }
  }

  /// Gives `body` a further input, of no elements, for each symbol that no input's dim tells.
  void carrySymbols(Graph& body, Operands& operands, const Loc& loc) {
    std::map<std::string, Range> untold;
    auto note = [&](const Sym& size) { size.forEachSymbol([&](const Atom& atom) { untold[atom.text] = atom.range; }); };
    for (const Node* node : body.nodes) {
      for (const Arg& arg : node->arguments) arg.forEachSym(note);
      node->forEachInput([&](const Value* input) { std::ranges::for_each(input->type.shape, note); });
      for (const Value* result : node->results) std::ranges::for_each(result->type.shape, note);
    }
    for (const Value* input : body.inputs) {
      for (const Sym& size : input->type.shape) {
        if (std::optional<Affine> told = asAffine(size)) untold.erase(told->symbol->text);
      }
    }
    for (const auto& [name, range] : untold) {
      Type type{DType::U8, {Sym::symbol(name, range) - std::min<int64_t>(range.min, 0), 0}};
      operands.push_back(graph_.addNode(graph_.ops()["aten::full"], {type.shape, 0, type.dtype}, {type}, loc).result());
      body.addInput(type);
    }
  }

  /// A constant counts once for each use, since a target may need it in several layouts.
  static size_t argumentCount(std::span<Node* const> nodes) {
    size_t count = 0;
    std::unordered_map<const Value*, int64_t> innerUses;
    for (const Node* node : nodes) {
      node->forEachInput([&](const Value* input) {
        auto [uses, isFromOutside] = innerUses.try_emplace(input, 0);
        ++uses->second;
        if (isFromOutside || input->constant) ++count;
      });
      for (const Value* result : node->results) innerUses[result] = 0;
    }
    for (const Node* node : nodes)
      count +=
          std::ranges::count_if(node->results, [&](const Value* result) { return result->uses > innerUses[result]; });
    return count;
  }

  void outlineInParts(std::span<Node* const> nodes, const Target& target) {
    if (nodes.size() == 1 || argumentCount(nodes) <= target.maxArguments()) return outline(nodes, target);
    outlineInParts(nodes.first(nodes.size() / 2), target);
    outlineInParts(nodes.subspan(nodes.size() / 2), target);
  }

  /// Appends a delegate node that takes over the results of `nodes`.
  void outline(std::span<Node* const> nodes, const Target& target) {
    std::unique_ptr<Graph> body = graph_.sibling();
    std::unordered_map<const Value*, Value*> inner;
    Operands operands;
    for (const Node* node : nodes) {
      std::vector<Arg> args = node->arguments;
      for (Arg& arg : args) {
        arg.forEachOperand([&](Operand*& operand) {
          const Value* outer = asValue(operand);
          Value*& value = inner[outer];
          if (!value && !outer->constant) operands.push_back(operand);
          if (!value)
            value = outer->constant ? body->addConstant(outer->constant, outer->name)
                                    : body->addInput(outer->type, outer->name);
          operand = value;
        });
      }
      Node& copy = body->addNode(*node->op, std::move(args), typesOf(node->results), node->loc);
      for (size_t i = 0; i < copy.results.size(); ++i)
        (inner[node->result(i)] = copy.result(i))->name = node->result(i)->name;
    }

    if (target.needsEverySymbol()) carrySymbols(*body, operands, nodes.back()->loc);
    Node& call = graph_.addNode(graph_.ops()[kDelegate], delegateArguments(target, operands), {}, nodes.back()->loc);
    for (const Node* node : nodes) {
      for (Value* result : node->results) {
        if (result->uses <= inner[result]->uses) continue;
        body->outputs.push_back(inner[result]);
        call.results.push_back(result);
        result->producer = &call;
      }
    }
    body->removeDeadNodes();
    call.bodies.push_back(std::move(body));
  }

  Graph& graph_;
  Targets targets_;
  size_t owners_;
  std::vector<Entry> entries_;
  std::unordered_map<const Node*, size_t> positions_;
};

void partitionNested(Graph& graph, Targets targets, std::vector<Assignment>& assignments) {
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) partitionNested(*body, targets, assignments);
  }
  Partitioner(graph, targets).run(assignments);
}

}  // namespace

std::vector<Assignment> partition(Graph& graph, Targets targets) {
  decomposeRefused(graph, targets);
  std::vector<Assignment> assignments;
  partitionNested(graph, targets, assignments);
  graph.removeDeadNodes();
  nameDelegates(graph);
  return assignments;
}

void lowerWhole(Graph& graph, const Target& target) {
  const Target* only[] = {&target};
  decomposeRefused(graph, only);
  Partitioner(graph, only).runWhole();
  graph.removeDeadNodes();
  nameDelegates(graph);
}

}  // namespace ptec
