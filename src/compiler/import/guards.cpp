#include "compiler/import/guards.h"

#include <map>

#include "compiler/import/python_numbers.h"
#include "compiler/ir/structure.h"
#include "support/checks.h"

namespace ptec {
namespace {

bool isEquation(std::span<const GuardToken> tokens) {
  const auto* last = std::get_if<GuardCall>(&tokens.back());
  return last && last->function == "eq";
}

class GuardWriter {
 public:
  GuardWriter(Graph& graph, FunctionRef<GuardOperand(const GuardTerm&)> resolve) : numbers_(graph), resolve_(resolve) {}

  /// Once the exporter knows that a size of the example's base equals a size of an input, it may name either.
  void learnEquality(std::string_view code) {
    std::vector<GuardToken> tokens = parseGuard(code);
    if (!isEquation(tokens) || countUnknown(tokens) != 1) return;
    std::span<const GuardToken> sides(tokens.data(), tokens.size() - 1);
    learnSide(sides.front(), sides.subspan(1));
    learnSide(sides.back(), sides.first(sides.size() - 1));
  }

  void add(std::string_view code) {
    std::vector<GuardToken> tokens = parseGuard(code);
    if (int64_t unknown = countUnknown(tokens); unknown > 0) {
      // No call can break what was assumed of the memory around the example, unless that fixes an input's size.
      auto isTerm = [](const GuardToken& token) { return std::holds_alternative<GuardTerm>(token); };
      require(!isEquation(tokens) || unknown == std::ranges::count_if(tokens, isTerm), Code::Unsupported,
              "it depends on the tensor of which the example is a view, which a .clone() of the example avoids");
      return;
    }
    numbers_.assertTrue(evaluate(tokens).value(), format("{}{}", kAssumptionPrefix, describe(code, tokens)));
  }

 private:
  /// If `side` is a term whose value is not known, it equals what `otherSide` gives.
  void learnSide(const GuardToken& side, std::span<const GuardToken> otherSide) {
    const auto* term = std::get_if<GuardTerm>(&side);
    if (!term || !operandOf(*term).value.isNone()) return;
    if (std::optional<Arg> other = evaluate(otherSide)) equalities_.emplace(resolve_(*term).name, *other);
  }

  GuardOperand operandOf(const GuardTerm& term) const {
    GuardOperand operand = resolve_(term);
    if (auto known = equalities_.find(operand.name); known != equalities_.end()) operand.value = known->second;
    return operand;
  }

  int64_t countUnknown(std::span<const GuardToken> tokens) const {
    return std::ranges::count_if(tokens, [&](const GuardToken& token) {
      const auto* term = std::get_if<GuardTerm>(&token);
      return term && operandOf(*term).value.isNone();
    });
  }

  /// Gives nothing unless the tokens make exactly one value.
  std::optional<Arg> evaluate(std::span<const GuardToken> tokens) {
    std::vector<Arg> stack;
    for (const GuardToken& token : tokens) {
      if (const auto* call = std::get_if<GuardCall>(&token)) {
        if (call->arity > stack.size()) return std::nullopt;
        std::vector<Arg> operands(stack.end() - static_cast<ptrdiff_t>(call->arity), stack.end());
        stack.resize(stack.size() - call->arity);
        stack.push_back(numbers_.call(call->function, std::move(operands)));
      } else {
        const auto* term = std::get_if<GuardTerm>(&token);
        stack.push_back(term ? operandOf(*term).value : std::get<Arg>(token));
      }
    }
    return stack.size() == 1 ? std::optional(stack[0]) : std::nullopt;
  }

  /// The guard with its terms in the user's words.
  std::string describe(std::string_view code, std::span<const GuardToken> tokens) const {
    std::string text;
    size_t at = 0;
    for (const GuardToken& token : tokens) {
      const auto* term = std::get_if<GuardTerm>(&token);
      if (!term || term->begin < at) continue;
      text.append(code.substr(at, term->begin - at)).append(resolve_(*term).name);
      at = term->end;
    }
    return text.append(code.substr(at));
  }

  PythonNumbers numbers_;
  FunctionRef<GuardOperand(const GuardTerm&)> resolve_;
  std::map<std::string, Arg> equalities_;
};

}  // namespace

void addGuards(Graph& graph, std::span<const std::string_view> guards,
               FunctionRef<GuardOperand(const GuardTerm&)> resolve) {
  GuardWriter writer(graph, resolve);
  for (std::string_view code : guards) {
    try {
      writer.learnEquality(code);
    } catch (const Error&) {
      continue;  // `add` will fail in the same way, and report it.
    }
  }
  for (std::string_view code : guards) {
    try {
      writer.add(code);
    } catch (const Error& error) {
      std::string reason =
          format("the export assumed `{}`, which a program cannot check: {}; export with the sizes in it static", code,
                 error.message);
      graph.addNode(graph.ops()[kUnsupported], {reason, Operands()}, {}, nullptr).pinned = true;
    }
  }
}

}  // namespace ptec
