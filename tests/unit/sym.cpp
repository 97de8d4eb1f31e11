#include "ptec/support/sym.h"

#include "compiler/import/symbols.h"
#include "running.h"
#include "support/checked.h"
#include "support/scanner.h"
#include "testing.h"

namespace ptec {
namespace {

const Sym kX = Sym::symbol("x", {0, 40}), kY = Sym::symbol("y", {1, 9});

struct Expression {
  Sym form;
  int64_t value;
};

Expression randomExpression(Dice& dice, int64_t x, int64_t y, int depth) {
  int64_t constant = dice.roll(-6, 6);
  if (depth == 0) {
    if (dice.flip()) return {constant, constant};
    return dice.flip() ? Expression{kX, x} : Expression{kY, y};
  }
  Expression a = randomExpression(dice, x, y, depth - 1),
             b = randomExpression(dice, x, y, static_cast<int>(dice.roll(0, depth - 1)));
  switch (dice.roll(0, b.value == 0 ? 4 : 6)) {
    case 0: return {a.form + b.form, a.value + b.value};
    case 1: return {a.form - b.form, a.value - b.value};
    case 2: return {a.form * b.form, a.value * b.value};
    case 3: return {min(a.form, b.form), std::min(a.value, b.value)};
    case 4: return {max(a.form, b.form), std::max(a.value, b.value)};
    case 5: return {a.form / b.form, floorDiv(a.value, b.value)};
    default: return {a.form % b.form, floorMod(a.value, b.value)};
  }
}

TEST_CASE("simplified sizes keep their value, lie in their range and read back from text") {
  Dice dice(7);
  for (int i = 0; i < 5000; ++i) {
    int64_t x = dice.roll(0, 40), y = dice.roll(1, 9);
    auto [form, value] = randomExpression(dice, x, y, 3);
    std::string text = toString(form);
    INFO(format("{} at x = {}, y = {}", text, x, y));
    CHECK(form.substitute([&](const Atom& symbol) -> Sym { return symbol.text == "x" ? x : y; }).fixed() == value);
    CHECK(form.range().contains(value));
    Scanner in(text, "a size");
    CHECK(parseSym(in, [&](std::string_view name) -> Sym { return name == "x" ? x : y; }).fixed() == value);
  }
}

std::string readExported(std::string_view srepr) {
  JsonDocument document(
      format(R"({{"ranges": {{"s": {{"min_val": 2}}}}, "size": {{"as_expr": {{"expr_str": "{}"}}}}}})", srepr),
      "a size");
  Sym size = Symbols(document.root()["ranges"]).read(document.root()["size"]);
  return Symbols::isOpaque(size) ? "opaque" : toString(size);
}

TEST_CASE("an exported size is exact or opaque") {
  CHECK(readExported("Add(Mul(Integer(2), Symbol('s', positive=True, integer=True)), Integer(-1))") == "2*s - 1");
  CHECK(readExported("TruncToInt(Mul(Float('0.5', precision=53), ToFloat(Symbol('s', integer=True))))") == "(s / 2)");
  // In Python int(0.29 * 100) is 28.
  CHECK(readExported("TruncToInt(Mul(Float('0.29', precision=53), ToFloat(Symbol('s', integer=True))))") == "opaque");
  CHECK(readExported("OpaqueUnaryFn_sqrt(Symbol('s', integer=True))") == "opaque");
}

}  // namespace
}  // namespace ptec
