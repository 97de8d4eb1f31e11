// Writes dispatcher calls as a serialized FX graph, with the fields that the .pt2 reader needs. It is all in this
// header because each source file that includes LibTorch is slow to compile.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>

#include "compiler/import/pt2_archive.h"
#include "ptec/libtorch/recorder.h"

namespace ptec::libtorch {

/// A number that LibTorch has wrapped on its way to an operator.
inline bool isNumber(const at::Tensor& tensor) { return tensor.unsafeGetTensorImpl()->is_wrapped_number(); }

inline bool holdsOnlyTensors(const c10::IValue& value) {
  return value.isTensor() || value.isNone() || value.isTensorList();
}

inline void requirePlain(const at::Tensor& tensor) {
  require(!tensor.is_quantized(), Code::Unsupported,
          "the model takes, returns or registers a quantized tensor; quantize and dequantize inside the model, or {}",
          kQuantizedAdvice);
  require(tensor.defined() && tensor.is_cpu() && tensor.layout() == at::kStrided && !tensor.is_nested() &&
              !tensor.is_complex(),
          Code::Unsupported, "only dense, real tensors on the CPU can be recorded, not a {}", tensor.toString());
}

class FxGraph {
 public:
  bool knows(const at::Tensor& tensor) const { return names_.contains(tensor.unsafeGetTensorImpl()); }

  /// Takes `tensor` for a known one that covers the same memory in the same way, if there is one. `torch::zeros`
  /// and its like wrap their result anew without telling the dispatcher.
  bool recognize(const at::Tensor& tensor) {
    auto twin = std::ranges::find_if(alive_, [&](const at::Tensor& known) {
      return known.storage().is_alias_of(tensor.storage()) && known.storage_offset() == tensor.storage_offset() &&
             known.dtype() == tensor.dtype() && known.sizes() == tensor.sizes() && known.strides() == tensor.strides();
    });
    if (twin == alive_.end()) return false;
    names_.emplace(tensor.unsafeGetTensorImpl(), names_.at(twin->unsafeGetTensorImpl()));
    alive_.push_back(tensor);
    return true;
  }

  void addInput(const at::Tensor& tensor) {
    define(tensor);
    write(inputs_, tensor);
  }

  /// Call this before the operator runs, which may change its arguments.
  std::string describeArguments(const c10::FunctionSchema& schema, const std::vector<c10::IValue>& values) const {
    JsonWriter json;
    for (size_t i = 0; i < values.size(); ++i) {
      const c10::Argument& parameter = schema.arguments()[i];
      const c10::IValue& value = values[i];
      // As in an export, so that ptec need not know the parameters that nobody sets.
      if (parameter.default_value() && !value.isTensor() && value == *parameter.default_value()) continue;
      json.object([&] {
        json.field("name", parameter.name());
        json.key("arg");
        if (value.isInt()) return writeInteger(json, value.toInt(), parameter.real_type());
        write(json, value);
      });
    }
    return json.text();
  }

  void addNode(const c10::OperatorName& op, const std::string& arguments, c10::ArrayRef<c10::IValue> results,
               const std::string& module) {
    nodes_.object([&] {
      nodes_.field("target", ptec::format("torch.ops.{}.{}", join(split(op.name, "::"), "."),
                                          op.overload_name.empty() ? "default" : op.overload_name));
      nodes_.key("inputs").raw('[' + arguments + ']');
      nodes_.key("outputs").array(results, [&](const c10::IValue& result) {
        if (result.isTensor() && result.toTensor().defined()) define(result.toTensor());
        if (result.isTensorList()) {
          for (const c10::IValue& item : result.toListRef()) define(item.toTensor());
        }
        write(nodes_, holdsOnlyTensors(result) ? result : c10::IValue());
      });
      nodes_.key("metadata").object([&] { nodes_.field("nn_module_stack", ',' + module + ','); });
    });
  }

  std::string finish(const std::vector<at::Tensor>& outputs) const {
    JsonWriter json;
    json.object([&] {
      json.key("inputs").raw('[' + inputs_.text() + ']');
      json.key("nodes").raw('[' + nodes_.text() + ']');
      json.key("outputs").array(outputs, [&](const at::Tensor& output) { write(json, output); });
      json.key("tensor_values").raw('{' + types_.text() + '}');
    });
    return json.text();
  }

 private:
  /// A tensor gets a new name each time an operator gives it.
  void define(const at::Tensor& tensor) {
    requirePlain(tensor);
    std::string name = ptec::format("t{}", alive_.size());
    names_[tensor.unsafeGetTensorImpl()] = name;
    alive_.push_back(tensor);
    auto writeSize = [&](int64_t size) { types_.object([&] { types_.field("as_int", size); }); };
    types_.key(name).object([&] {
      types_.field("dtype", schemaNumberOf(dtypeFromCode(static_cast<int>(tensor.scalar_type()))));
      types_.field("layout", kStridedLayout);
      types_.key("sizes").array(tensor.sizes(), writeSize);
      types_.key("strides").array(tensor.strides(), writeSize);
      types_.key("storage_offset");
      writeSize(tensor.storage_offset());
    });
  }

  /// The dispatcher passes dtypes, layouts and memory formats as integers.
  static void writeInteger(JsonWriter& json, int64_t integer, const c10::TypePtr& declared) {
    c10::TypeKind kind =
        (declared->kind() == c10::TypeKind::OptionalType ? declared->containedType(0) : declared)->kind();
    json.object([&] {
      if (kind == c10::TypeKind::ScalarTypeType)
        return json.field("as_scalar_type", schemaNumberOf(dtypeFromCode(integer)));
      bool isIrrelevant = kind == c10::TypeKind::LayoutType || kind == c10::TypeKind::MemoryFormatType;
      if (isIrrelevant) return json.field("as_none", true);
      json.field("as_int", integer);
    });
  }

  void writeName(JsonWriter& json, const at::Tensor& tensor) const {
    json.object([&] { json.field("name", names_.at(tensor.unsafeGetTensorImpl())); });
  }

  void writeList(JsonWriter& json, const c10::IValue& list) const {
    c10::ArrayRef<c10::IValue> items = list.toListRef();
    if (items.empty()) return json.key("as_ints").raw("[]");
    if (list.isTensorList() &&
        std::ranges::all_of(items, [&](const c10::IValue& item) { return knows(item.toTensor()); })) {
      return json.key("as_tensors").array(items, [&](const c10::IValue& item) { writeName(json, item.toTensor()); });
    }
    if (std::ranges::all_of(items, holdsOnlyTensors))
      return json.key("as_optional_tensors").array(items, [&](const c10::IValue& item) { write(json, item); });
    if (items[0].isInt())
      return json.key("as_ints").array(items, [&](const c10::IValue& item) { json.value(item.toInt()); });
    if (items[0].isBool())
      return json.key("as_bools").array(items, [&](const c10::IValue& item) { json.value(item.toBool()); });
    if (!items[0].isDouble()) return json.field(items[0].tagKind() + " list", true);
    json.key("as_floats").array(items, [&](const c10::IValue& item) { json.value(item.toDouble()); });
  }

  void write(JsonWriter& json, const c10::IValue& value) const {
    bool isTensor = value.isTensor() && value.toTensor().defined();
    if (isTensor && isNumber(value.toTensor())) return write(json, value.toTensor().item());
    json.object([&] {
      if (isTensor) return writeName(json.key("as_tensor"), value.toTensor());
      if (value.isNone() || value.isTensor() || value.isDevice()) return json.field("as_none", true);
      if (value.isBool()) return json.field("as_bool", value.toBool());
      if (value.isInt()) return json.field("as_int", value.toInt());
      if (value.isDouble()) return json.field("as_float", value.toDouble());
      if (value.isString()) return json.field("as_string", value.toStringRef());
      if (value.isList()) return writeList(json, value);
      // The reader refuses any other kind by its name.
      json.field(value.tagKind(), true);
    });
  }

  /// The items of each list, without its brackets.
  JsonWriter inputs_, nodes_, types_;
  std::unordered_map<const c10::TensorImpl*, std::string> names_;
  /// Held so that no address is used twice.
  std::vector<at::Tensor> alive_;
};

}  // namespace ptec::libtorch
