#include "ptec/compiler/passes/rewrite.h"

#include <ranges>
#include <unordered_set>

#include "compiler/ir/structure.h"

namespace ptec {
namespace {

/// One pass over a graph in execution order. Rules see only the nodes before theirs, which are already rewritten.
class Sweep {
 public:
  Sweep(Graph& graph, std::span<const Rule> rules, int64_t& rewritesLeft)
      : graph_(graph), rules_(rules), rewritesLeft_(rewritesLeft) {}

  bool run() {
    pending_.assign(graph_.nodes.rbegin(), graph_.nodes.rend());
    graph_.nodes.clear();
    while (!pending_.empty()) {
      Node& node = *pending_.back();
      pending_.pop_back();
      node.replaceInputs([&](Value* input) { return resolve(input); });
      bool isReplaced = std::ranges::any_of(rules_, [&](const Rule& rule) { return tryRule(rule, node); });
      if (!isReplaced) graph_.nodes.push_back(&node);
    }
    for (Value*& output : graph_.outputs) output = resolve(output);
    return !replacements_.empty();
  }

 private:
  Value* resolve(Value* value) const {
    for (auto found = replacements_.find(value); found != replacements_.end(); found = replacements_.find(value))
      value = found->second;
    return value;
  }

  bool tryRule(const Rule& rule, Node& node) {
    if ((!rule.op.empty() && !node.is(rule.op)) || node.hasEffects()) return false;
    size_t kept = graph_.nodes.size();
    Builder builder(graph_);
    builder.loc = node.loc;
    Vals results = locate(node.loc, [&] { return rule.apply(node, builder); });
    std::vector<Node*> added(graph_.nodes.begin() + static_cast<ptrdiff_t>(kept), graph_.nodes.end());
    graph_.nodes.resize(kept);
    if (results.empty()) {
      for (const Node* unwanted : added) unwanted->forEachInput([](Value* input) { --input->uses; });
      return false;
    }
    require(rewritesLeft_ > 0, Code::Internal, "rewriting does not end; the rule `{}` keeps firing", rule.name);
    --rewritesLeft_;
    replace(node, results, rule);
    pending_.insert(pending_.end(), added.rbegin(), added.rend());
    return true;
  }

  void replace(Node& node, const Vals& results, const Rule& rule) {
    bool fits = std::ranges::equal(node.results, results,
                                   [](const Value* old, Val value) { return mayEqual(old->type, value.type()); });
    require(fits, Code::Internal, "the rule `{}` changes the type of {}", rule.name, node.op->name);
    for (size_t i = 0; i < results.size(); ++i) {
      Value* old = node.results[i];
      Value* value = results[i].value();
      replacements_[old] = value;
      value->uses += std::exchange(old->uses, 0);
      if (value->name.empty()) value->name = old->name;
    }
    release(node);
  }

  /// Keeps the use counts exact, for the rules that need a value's only reader.
  void release(const Node& dead) {
    std::vector<const Node*> unused{&dead};
    while (!unused.empty()) {
      const Node* node = unused.back();
      unused.pop_back();
      node->forEachInput([&](Value* input) {
        --input->uses;
        const Node* producer = input->producer;
        if (input->uses != 0 || !producer) return;
        if (std::ranges::none_of(producer->results, &Value::uses) && !producer->hasEffects())
          unused.push_back(producer);
      });
    }
  }

  Graph& graph_;
  std::span<const Rule> rules_;
  int64_t& rewritesLeft_;
  /// The next node is last.
  std::vector<Node*> pending_;
  std::unordered_map<const Value*, Value*> replacements_;
};

}  // namespace

void rewrite(Graph& graph, std::span<const Rule> rules) {
  constexpr int64_t kRewritesPerNode = 100;
  int64_t rewritesLeft = kRewritesPerNode * (std::ssize(graph.nodes) + 1);
  do {
    graph.removeDeadNodes();
  } while (Sweep(graph, rules, rewritesLeft).run());
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) rewrite(*body, rules);
  }
}

}  // namespace ptec
