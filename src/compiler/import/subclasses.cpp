// The part of `GraphReader` that knows tensor subclasses. The exporter traces the Python of a subclass, so the graph
// computes with the plain tensors inside it.
#include "compiler/import/graph_reader.h"
#include "compiler/ir/structure.h"

namespace ptec {

void GraphReader::addSubclass(Json argument, std::string_view name, TensorSubclass subclass) {
  Json tensor = argument["as_tensor"];
  bind(tensor, standIn(typeOf(tensor["name"].string()), name, std::move(subclass)));
}

/// A value that is refused if anything but `readSubclass` reads it.
Value* GraphReader::standIn(const Type& type, std::string_view name, TensorSubclass subclass) {
  std::string reason = format(
      "an operator reads all of `{}`, which is of the tensor subclass {}; give that operator a plain tensor, such as "
      "the result of torchao's .dequantize()",
      name, subclass.className);
  Value* value = add(kUnsupported, {reason, Operands()}, {type}).result();
  subclasses_->emplace(value, std::move(subclass));
  return value;
}

/// torchao's `Int8Tensor` handles a lookup below the level at which the exporter traces.
Value* GraphReader::dequantizeTable(const Type& type, const TensorSubclass& table) {
  auto part = [&](std::string_view name) {
    auto found = table.parts.find(name);
    return found == table.parts.end() ? nullptr : graph_.addConstant(found->second);
  };
  Value *steps = part("qdata"), *scale = part("scale");
  if (table.className != "Int8Tensor" || !steps || !scale) return nullptr;
  if (steps->type.rank() != 2 || scale->type.rank() != 2 || scale->type.numel() == 0) return nullptr;
  Shape block{steps->type.size(0) / scale->type.size(0), steps->type.size(1) / scale->type.size(1)};
  std::vector<Arg> args{steps, block, scale, part("zero_point"), DType::I8, Arg(), Arg(), type.dtype};
  return add("torchao::dequantize_affine", std::move(args), {type}).result();
}

bool GraphReader::readSubclass(Json node, const ResolvedOperator& resolved) {
  bool readsPart = resolved.name == "export::access_subclass_inner_tensor";
  if (!readsPart && resolved.name != "aten::embedding") return false;
  std::vector<Json> inputs = node["inputs"].items();
  Names results = resultsOf(node);
  require(inputs.size() >= 2 && results.size() == 1, Code::Format, "{} lacks an argument or its result", resolved.name);
  const Value* whole = tensorOf(readArgument(inputs[0]["arg"]));
  auto known = subclasses_->find(whole);
  require(known != subclasses_->end() || !readsPart, Code::Unsupported,
          "only a weight may be a tensor subclass, and only outside branches and loops; pass in its plain tensors");
  if (known == subclasses_->end()) return false;
  const TensorSubclass& subclass = known->second;

  if (!readsPart) {
    Value* table = dequantizeTable(whole->type, subclass);
    if (table)
      bind(results[0], add(*resolved.op, {table, readArgument(inputs[1]["arg"])}, recordedTypes(results)).result());
    return table != nullptr;
  }

  // This refuses a part whose dtype is not supported, such as float8.
  Type type = recordedTypes(results)[0];
  std::string_view attribute = inputs[1]["arg"]["as_string"].string();
  if (auto part = subclass.parts.find(attribute); part != subclass.parts.end()) {
    bind(results[0], graph_.addConstant(part->second));
    return true;
  }
  TensorSubclass inner{.className = subclass.className};
  std::string prefix = format("{}.", attribute);
  for (const auto& [path, part] : subclass.parts) {
    if (path.starts_with(prefix)) inner.parts.emplace(path.substr(prefix.size()), part);
  }
  require(!inner.parts.empty(), Code::Format, "a saved {} has no tensor `{}`", subclass.className, attribute);
  bind(results[0], standIn(type, attribute, std::move(inner)));
  return true;
}

}  // namespace ptec
