// `Dim("n", max=8)` has a minimum of 0, though few who write it mean to make an empty call. Allowing one is usually
// free. Where it is not, as in attention over `n` keys, the user would rather have the speed. This finds out which case
// it is by expanding the method both ways.
#include "service/empty_inputs.h"

#include <set>

#include "compiler/partition/emptiness.h"
#include "ptec/compiler/ir/copy.h"

namespace ptec {
namespace {

using SymbolNames = std::set<std::string>;

Method withMinimumOfOne(const Method& method, const SymbolNames& raised) {
  auto raise = [&](const Atom& symbol) {
    return Sym::symbol(symbol.text, {raised.contains(symbol.text) ? 1 : symbol.range.min, symbol.range.max});
  };
  Method copy = copyMethod(method);
  copy.graph = copyGraph(*method.graph, *method.graph, [&](const Sym& size) { return size.substitute(raise); });
  return copy;
}

/// What a minimum of 0 can change about the speed of a method.
struct DelegationOutlook {
  bool isAsGoodAs(const DelegationOutlook& other) const { return score >= other.score && cuts <= other.cuts; }

  /// Each node counts for more, the more preferred the target that takes it.
  int64_t score = 0;
  /// Checks, and other places where one call of a delegate must end and another begin.
  int64_t cuts = 0;
};

DelegationOutlook outlookOf(const Method& method, Targets targets) {
  DelegationOutlook outlook;
  std::unordered_map<const Value*, VanishingSizes> delegated;
  method.graph->forEachNode([&](const Node& node) {
    if (node.hasEffects()) ++outlook.cuts;
    // A cache that starts empty is joined to each call's new rows, and that is one copy wherever it runs.
    if (node.hasEffects() || !node.bodies.empty() || node.is("aten::cat")) return;
    auto taker = std::ranges::find_if(targets, [&](const Target* target) { return target->refuses(node).empty(); });
    outlook.score += targets.end() - taker;
    if (taker == targets.end() || (*taker)->takesEmptyTensors()) return;

    VanishingSizes own = vanishingSizes(node.result()->type);
    node.forEachInput([&](const Value* input) {
      auto found = delegated.find(input);
      if (found != delegated.end() && found->second != own) ++outlook.cuts;
    });
    delegated[node.result()] = std::move(own);
  });
  return outlook;
}

}  // namespace

void excludeCostlyEmptyInputs(Method& method, Targets targets, FunctionRef<void(Method&)> expand) {
  if (method.defaultZeroMinima.empty()) return;
  auto outlookWith = [&](const SymbolNames& raised) -> std::optional<DelegationOutlook> {
    try {
      Method trial = withMinimumOfOne(method, raised);
      expand(trial);
      return outlookOf(trial, targets);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  SymbolNames raised(method.defaultZeroMinima.begin(), method.defaultZeroMinima.end());
  std::optional<DelegationOutlook> best = outlookWith(raised);
  if (!best) return;  // Converting it reports why.
  for (const std::string& symbol : method.defaultZeroMinima) {
    raised.erase(symbol);
    std::optional<DelegationOutlook> outlook = outlookWith(raised);
    if (!outlook || !outlook->isAsGoodAs(*best)) raised.insert(symbol);
  }
  method = withMinimumOfOne(method, raised);
}

}  // namespace ptec
