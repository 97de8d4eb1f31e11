#include "compiler/import/guards.h"

#include <map>

#include "compiler/import/python_numbers.h"
#include "compiler/ir/structure.h"
#include "support/checks.h"

namespace ptec {
namespace {

bool isEquation(std::span<const GuardToken> steps) {
  const auto* last = std::get_if<GuardCall>(&steps.back());
  return last && last->function == "eq";
}

class GuardWriter {
 public:
  GuardWriter(Graph& graph, FunctionRef<GuardOperand(const GuardTerm&)> resolve) : numbers_(graph), resolve_(resolve) {}

  /// Once the exporter knows that a size of the example's base equals a size of an input, it may name either.
  void learnEquality(std::string_view code) {
    std::vector<GuardToken> steps = parseGuard(code);
    if (!isEquation(steps) || countUnknown(steps) != 1) return;
    std::span<const GuardToken> sides(steps.data(), steps.size() - 1);
    for (bool isLeft : {true, false}) {
      const auto* term = std::get_if<GuardTerm>(isLeft ? &sides.front() : &sides.back());
      if (!term || !operandOf(*term).value.isNone()) continue;
      std::optional<Arg> other = evaluate(isLeft ? sides.subspan(1) : sides.first(sides.size() - 1));
      if (other) equalities_.emplace(resolve_(*term).name, *other);
    }
  }

  void add(std::string_view code) {
    std::vector<GuardToken> steps = parseGuard(code);
    if (int64_t unknown = countUnknown(steps); unknown > 0) {
      // No call can break what was assumed of the memory around the example, unless that fixes an input's size.
      auto isTerm = [](const GuardToken& step) { return std::holds_alternative<GuardTerm>(step); };
      require(!isEquation(steps) || unknown == std::ranges::count_if(steps, isTerm), Code::Unsupported,
              "it depends on the tensor of which the example is a view, which a .clone() of the example avoids");
      return;
    }
    numbers_.assertTrue(evaluate(steps).value(), format("{}{}", kAssumptionPrefix, describe(code, steps)));
  }

 private:
  GuardOperand operandOf(const GuardTerm& term) const {
    GuardOperand operand = resolve_(term);
    if (auto known = equalities_.find(operand.name); known != equalities_.end()) operand.value = known->second;
    return operand;
  }

  int64_t countUnknown(std::span<const GuardToken> steps) const {
    return std::ranges::count_if(steps, [&](const GuardToken& step) {
      const auto* term = std::get_if<GuardTerm>(&step);
      return term && operandOf(*term).value.isNone();
    });
  }

  /// Nothing unless the steps make exactly one value.
  std::optional<Arg> evaluate(std::span<const GuardToken> steps) {
    std::vector<Arg> stack;
    for (const GuardToken& step : steps) {
      if (const auto* call = std::get_if<GuardCall>(&step)) {
        if (call->arity > stack.size()) return std::nullopt;
        std::vector<Arg> operands(stack.end() - static_cast<ptrdiff_t>(call->arity), stack.end());
        stack.resize(stack.size() - call->arity);
        stack.push_back(numbers_.call(call->function, std::move(operands)));
      } else {
        const auto* term = std::get_if<GuardTerm>(&step);
        stack.push_back(term ? operandOf(*term).value : std::get<Arg>(step));
      }
    }
    return stack.size() == 1 ? std::optional(stack[0]) : std::nullopt;
  }

  /// The guard with its terms in the user's words.
  std::string describe(std::string_view code, std::span<const GuardToken> steps) const {
    std::string text;
    size_t at = 0;
    for (const GuardToken& step : steps) {
      const auto* term = std::get_if<GuardTerm>(&step);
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
  for (auto stage : {&GuardWriter::learnEquality, &GuardWriter::add}) {
    for (std::string_view code : guards) {
      try {
        (writer.*stage)(code);
      } catch (const Error& error) {
        if (stage != &GuardWriter::add) continue;  // It will fail again there.
        std::string reason =
            format("the export assumed `{}`, which a program cannot check: {}; export with the sizes in it static",
                   code, error.message);
        graph.addNode(graph.ops()[kUnsupported], {reason, Operands()}, {}, nullptr).pinned = true;
      }
    }
  }
}

}  // namespace ptec
