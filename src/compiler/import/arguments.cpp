// The part of `GraphReader` that knows how arguments and results are serialized.
#include "compiler/import/graph_reader.h"
#include "compiler/import/pt2_archive.h"
#include "compiler/ir/structure.h"
#include "support/checks.h"

namespace ptec {
namespace {

template <class List>
List listOf(Json items, auto read) {
  List list;
  for (Json item : items.items()) list.push_back(read(item));
  return list;
}

std::optional<DType> dtypeOfNumber(std::string_view tag) {
  if (tag == "as_sym_int") return DType::I64;
  if (tag == "as_sym_float") return DType::F64;
  if (tag == "as_sym_bool") return DType::Bool;
  return std::nullopt;
}

Json recorded(const std::unordered_map<std::string_view, Json>& values, std::string_view name) {
  auto found = values.find(name);
  require(found != values.end(), Code::Format, "the graph does not describe its value `{}`", name);
  return found->second;
}

}  // namespace

Type GraphReader::typeOf(std::string_view name) {
  Json meta = recorded(tensorMeta_, name);
  require(meta["layout"].integer() == kStridedLayout, Code::Unsupported,
          "sparse tensors are not supported; use to_dense() before exporting");
  std::optional<DType> part = partDtypeFromSchema(meta["dtype"].integer());
  Type type{part ? *part : dtypeFromSchema(meta["dtype"].integer()),
            listOf<Shape>(meta["sizes"], [&](Json size) { return symbols_.read(size); })};
  for (const Sym& size : type.shape) require(size.upperBound() >= 0, Code::Format, "`{}` has a negative size", name);
  if (part) type.shape.emplace_back(2);
  return type;
}

Value* GraphReader::tensorNamed(std::string_view name) const {
  auto found = values_.find(name);
  require(found != values_.end(), Code::Format, "the graph uses `{}` before computing it", name);
  return found->second;
}

Value* GraphReader::tensorOf(const Arg& arg) {
  if (arg.isNumber()) return add("aten::scalar_tensor", {arg, arg.type().dtype}, {{arg.type().dtype}}).result();
  return arg.isNone() ? nullptr : asValue(arg.as<Operand*>());
}

Sym GraphReader::readSize(Json argument) {
  Json content = argument.variant();
  return content.key() == "as_int" ? content.integer() : symbols_.read(recorded(sizeMeta_, content.string()));
}

Arg GraphReader::readArgumentFor(Json argument, const Param& param) {
  bool wantsInteger = param.kind == Param::Kind::Int || param.kind == Param::Kind::Ints;
  return readArgument(argument, wantsInteger);
}

Arg GraphReader::readArgument(Json argument, bool wantsInteger) {
  Json content = argument.variant();
  std::string_view tag = content.key();
  auto named = [&](Json tensor) -> Operand* { return tensorNamed(tensor["name"].string()); };
  if (tag == "as_tensor") return named(content);
  if (tag == "as_int") return content.integer();
  if (tag == "as_ints") return listOf<Shape>(content, [](Json item) { return item.integer(); });
  if (tag == "as_none" || tag == "as_memory_format" || tag == "as_layout" || tag == "as_device") return {};
  if (tag == "as_bool") return content.boolean();
  if (tag == "as_float") return content.number();
  if (tag == "as_string") return std::string(content.string());
  if (tag == "as_scalar_type") return dtypeFromSchema(content.integer());
  if (tag == "as_floats") return listOf<std::vector<double>>(content, [](Json item) { return item.number(); });
  if (tag == "as_bools") return listOf<Shape>(content, [](Json item) { return item.boolean() ? 1 : 0; });
  if (tag == "as_sym_ints") return listOf<Shape>(content, [&](Json item) { return readSize(item); });
  if (tag == "as_tensors") return listOf<Operands>(content, named);
  if (tag == "as_optional_tensor") return readArgument(content);
  if (tag == "as_optional_tensors")
    return listOf<Operands>(content, [&](Json item) { return tensorOf(readArgument(item)); });
  require(dtypeOfNumber(tag).has_value(), Code::Unsupported, "arguments of the kind `{}` are not supported", tag);

  Json name = content.find("as_name");
  if (!name) return readArgument(content);
  if (tag != "as_sym_int") return tensorNamed(name.string());
  Sym size = readSize(content);
  bool isHeldAsTensor = Symbols::isOpaque(size) && !wantsInteger && values_.contains(name.string());
  if (isHeldAsTensor) return tensorNamed(name.string());
  return size;
}

/// Each result is a tensor's `{name}`, a number's `{as_name}` or the mark of an unused result. Its key is its kind.
GraphReader::Names GraphReader::resultsOf(Json node) {
  Names results;
  for (Json output : node["outputs"].items()) {
    Json content = output.variant();
    Names items = content.key() == "as_tensors" ? content.items() : Names{content};
    results.insert(results.end(), items.begin(), items.end());
  }
  // An operator that returns nothing is written as returning None.
  if (results.size() == 1 && results[0].key() == "as_none") results.clear();
  return results;
}

Types GraphReader::recordedTypes(const Names& results) {
  Types types;
  for (Json result : results) {
    if (std::optional<DType> dtype = dtypeOfNumber(result.key())) {
      types.push_back({.dtype = *dtype, .weak = true});
    } else {
      types.push_back(result.key() == "as_none" ? Type() : typeOf(result["name"].string()));
    }
  }
  return types;
}

void GraphReader::bind(Json result, Value* value) {
  if (result.key() == "as_none") return;
  std::string_view name = result[dtypeOfNumber(result.key()) ? "as_name" : "name"].string();
  value->name = name;
  values_[name] = value;
  if (result.key() == "as_sym_int") defineSize(name, value);
}

void GraphReader::defineSize(std::string_view name, Value* value) {
  Sym size = symbols_.read(recorded(sizeMeta_, name));
  if (Symbols::isOpaque(size)) return;
  auto assume = [&](std::string_view comparison, std::string_view sign, const Sym& other) {
    assertComparison(comparison, value, other, format("{}{} {} {}", kAssumptionPrefix, name, sign, other));
  };
  const Atom* symbol = size.atom();
  bool isNewSymbol = symbol && symbol->kind == Atom::Kind::Symbol && !defined_.contains(symbol->text);
  if (!isNewSymbol) return assume("eq", "==", size);
  defined_.insert(symbol->text);
  // The exporter asserts the ranges that it found itself, but not those of inputs or of --max-dim.
  if (!value->producer || symbols_.isLimited(symbol->text)) {
    auto [low, high] = symbol->range;
    if (low != -Range::kUnbounded) assume("ge", ">=", low);
    if (high != Range::kUnbounded) assume("le", "<=", high);
  }
  add(kDefineSize, {value, size}, {});
}

}  // namespace ptec
