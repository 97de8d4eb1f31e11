#include "compiler/export/pt2/size_writer.h"

#include "compiler/import/pt2_archive.h"

namespace ptec {

void SizeWriter::declareInput(const Atom& symbol) {
  // PyTorch treats 0 and 1 as special cases.
  int64_t hint = std::min(std::max<int64_t>(symbol.range.min, 2), symbol.range.max);
  symbols_.try_emplace(symbol.text, format("s{}", symbols_.size()), symbol.range, hint);
}

std::string SizeWriter::expression(const Atom& atom) {
  constexpr std::string_view kFunctions[] = {"", "FloorDiv", "PythonMod", "Min", "Max"};
  if (atom.kind != Atom::Kind::Symbol) {
    std::string left = expression(atom.left);
    return format("{}({}, {})", kFunctions[static_cast<int>(atom.kind)], left, expression(atom.right));
  }
  const Symbol& symbol = symbols_.try_emplace(atom.text, format("u{}", symbols_.size()), atom.range).first->second;
  return format("Symbol('{}', {}integer=True)", symbol.name,
                symbol.hint && symbol.range.min > 0 ? "positive=True, " : "");
}

std::string SizeWriter::expression(const Sym& size) {
  if (size.atom()) return expression(*size.atom());
  std::string sum = format("Integer({})", size.offset());
  for (const Term& term : size.terms()) {
    std::string factors = join(term.factors, ", ", [&](const auto& factor) { return expression(*factor); });
    sum = format("Add({}, Mul(Integer({}), {}))", sum, term.coefficient, factors);
  }
  return sum;
}

void SizeWriter::writeInteger(JsonWriter& json, const Sym& size) {
  json.object([&] {
    if (size.isConstant()) return json.field("as_int", size.fixed());
    json.key("as_expr").object([&] {
      json.field("expr_str", expression(size));
      Sym hint = size.substitute([&](const Atom& atom) {
        std::optional<int64_t> known = symbols_.at(atom.text).hint;
        return known ? Sym(*known) : Sym::symbol(atom.text, atom.range);
      });
      json.key("hint").raw(hint.isConstant() ? format(R"({{"as_int":{}}})", hint.fixed()) : "null");
    });
  });
}

void SizeWriter::writeType(JsonWriter& json, const Type& type) {
  Shape strides(type.shape.size(), 1);
  for (int d = type.rank() - 1; d > 0; --d) strides[d - 1] = strides[d] * max(type.shape[d], 1);
  auto write = [&](const Sym& size) { writeInteger(json, size); };
  json.object([&] {
    json.field("dtype", schemaNumberOf(type.dtype));
    json.key("sizes").array(type.shape, write);
    json.field("requires_grad", false);
    json.key("device").raw(R"({"type":"cpu","index":null})");
    json.key("strides").array(strides, write);
    writeInteger(json.key("storage_offset"), 0);
    json.field("layout", kStridedLayout);
  });
}

void SizeWriter::writeRanges(JsonWriter& json) const {
  auto bound = [](int64_t end) { return std::abs(end) == Range::kUnbounded ? "null" : format("{}", end); };
  json.object([&] {
    for (const auto& [text, symbol] : symbols_) {
      auto [min, max] = symbol.range;
      json.key(symbol.name).raw(format(R"({{"min_val":{},"max_val":{}}})", bound(min), bound(max)));
    }
  });
}

}  // namespace ptec
