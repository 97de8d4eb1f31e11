#include "compiler/export/pte/header.h"

#include <map>
#include <numeric>

#include "ptec/runtime/metadata.h"
#include "runtime/checksums.h"
#include "schemas/program_generated.h"
#include "schemas/tensor_data_generated.h"
#include "support/checked.h"

namespace ptec::pte_writer {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

std::vector<int32_t> sizesOf(const Type& type) {
  std::vector<int32_t> sizes;
  for (int64_t bound : upperBounds(type.shape)) sizes.push_back(narrow<int32_t>(bound));
  return sizes;
}

std::vector<uint8_t> dimOrderOf(const Type& type) {
  std::vector<uint8_t> order(type.rank());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// An entry of a .ptd has one layout, so the same bytes in another shape need another key.
std::string externalKey(const Contents& contents, const TensorValue& tensor) {
  return format("{}.{}.{}", contents.external[*tensor.data].key, tensor.type.dtype, join(tensor.type.shape, "x"));
}

/// Offsets of 0 are written too, so that a header's size does not depend on them.
template <class Create>
auto withEveryField(FlatBufferBuilder& builder, Create create) {
  builder.ForceDefaults(true);
  auto table = create();
  builder.ForceDefaults(false);
  return table;
}

/// Both formats put a header of their own after the root offset and the file identifier.
std::vector<uint8_t> splice(const FlatBufferBuilder& builder, std::vector<uint8_t> extension) {
  constexpr size_t kPrefix = 8;
  std::vector<uint8_t> bytes(builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize());
  auto root = narrow<uint32_t>(readScalar<uint32_t>(bytes, 0) + extension.size());
  std::memcpy(bytes.data(), &root, sizeof root);
  bytes.insert(bytes.begin() + kPrefix, extension.begin(), extension.end());
  return bytes;
}

std::vector<uint8_t> extensionOf(std::string_view magic, std::initializer_list<uint64_t> fields) {
  constexpr size_t kAlignment = 16;
  std::vector<uint8_t> bytes(magic.begin(), magic.end());
  appendScalar(bytes, narrow<uint32_t>(8 + 8 * fields.size()));
  for (uint64_t field : fields) appendScalar(bytes, field);
  bytes.resize(alignUp(bytes.size(), kAlignment));
  return bytes;
}

class ProgramSerializer {
 public:
  explicit ProgramSerializer(const Contents& contents) : contents_(contents) {}

  std::vector<uint8_t> run() {
    std::vector<Offset<pte::Method>> methods;
    for (const AssembledMethod& assembled : contents_.assembledMethods) methods.push_back(writeMethod(assembled));

    std::map<std::string_view, Extent> named = contents_.attachments;
    contents_.forEachDelegateWeight([&](const CompiledPartition::Weight& use) {
      if (!contents_.internal.contains(*use.constant)) return;
      const StoredWeight& weight = contents_.internal.named(use);
      named[weight.key] = {weight.offset, weight.size};
    });
    std::vector<Offset<pte::NamedData>> namedData;
    for (auto [key, extent] : named)
      namedData.push_back(pte::CreateNamedData(builder_, builder_.CreateString(key), addSegment(extent)));

    Offset<pte::PackedSegment> constants = writePacked(constants_);
    std::vector<Offset<pte::PackedSegment>> initialState{writePacked(initialState_)};
    // ExecuTorch's Python tools take these lists for granted.
    std::vector<Offset<pte::InlineData>> none;
    pte::FinishProgramBuffer(builder_, pte::CreateProgramDirect(builder_, 0, &methods, &none, &none, &segments_,
                                                                constants, &initialState, &namedData));
    constexpr uint64_t kExtensionBytes = 32;
    return splice(builder_, extensionOf("eh00", {builder_.GetSize() + kExtensionBytes, contents_.segmentBase,
                                                 contents_.segmentBytes}));
  }

 private:
  /// Tensors in a segment that starts where the file's segments do.
  struct Packed {
    uint32_t add(const StoredWeight& weight) {
      offsets.push_back(weight.offset);
      end = std::max({end, weight.offset + weight.size, uint64_t{1}});
      return narrow<uint32_t>(offsets.size() - 1);
    }
    std::vector<uint64_t> offsets{0};
    uint64_t end = 0;
  };

  uint32_t addSegment(Extent extent) {
    segments_.push_back(
        withEveryField(builder_, [&] { return pte::CreateSegment(builder_, extent.offset, extent.size); }));
    return narrow<uint32_t>(segments_.size() - 1);
  }

  Offset<pte::PackedSegment> writePacked(const Packed& packed) {
    return pte::CreatePackedSegmentDirect(builder_, addSegment({0, packed.end}), &packed.offsets);
  }

  Offset<pte::Placement> writePlacement(uint32_t arena, uint64_t offset) {
    return pte::CreatePlacement(builder_, arena, static_cast<uint32_t>(offset), static_cast<uint32_t>(offset >> 32));
  }

  Offset<pte::Tensor> writeTensor(const AssembledMethod& assembled, const TensorValue& tensor) {
    Offset<pte::Placement> placement;
    if (tensor.allocation) placement = writePlacement(1, assembled.allocations[*tensor.allocation].offset);
    if (tensor.stateOffset) placement = writePlacement(kStateArena, *tensor.stateOffset);
    Offset<pte::TensorExtras> extras;
    uint32_t dataIndex = 0;
    if (tensor.data && contents_.external.contains(*tensor.data)) {
      extras = pte::CreateTensorExtrasDirect(builder_, 0, externalKey(contents_, tensor).c_str(), /*external=*/true);
    } else if (tensor.data) {
      Packed& segment = tensor.stateOffset ? initialState_ : constants_;
      dataIndex = segment.add(contents_.internal[*tensor.data]);
    }
    std::vector<int32_t> sizes = sizesOf(tensor.type);
    std::vector<uint8_t> order = dimOrderOf(tensor.type);
    pte::Dynamism dynamism =
        tensor.type.isStatic() && !tensor.isResized ? pte::Dynamism::Static : pte::Dynamism::Bounded;
    return pte::CreateTensorDirect(builder_, static_cast<int8_t>(tensor.type.dtype), 0, &sizes, &order,
                                   /*requires_grad=*/false, dataIndex, placement, 0, dynamism, extras);
  }

  template <class Table>
  Offset<pte::Value> wrap(Offset<Table> table) {
    return pte::CreateValue(builder_, pte::ContentTraits<Table>::enum_value, table.Union());
  }

  Offset<pte::Value> writeList(const AssembledMethod& assembled, const ListValue& list) {
    if (list.of == ListValue::Of::Tensors) return wrap(pte::CreateTensorListDirect(builder_, &list.items));
    if (list.of == ListValue::Of::Ints) {
      return wrap(pte::CreateIntList(
          builder_, builder_.CreateVector(std::vector<int64_t>(list.items.begin(), list.items.end()))));
    }
    Indices items = list.items;
    std::ranges::replace_if(
        items, [&](Index item) { return std::holds_alternative<std::monostate>(assembled.values[item]); }, -1);
    return wrap(pte::CreateOptionalTensorListDirect(builder_, &items));
  }

  Offset<pte::Value> writeValue(const AssembledMethod& assembled, const ValueEntry& value) {
    if (const auto* tensor = std::get_if<TensorValue>(&value)) return wrap(writeTensor(assembled, *tensor));
    if (const auto* list = std::get_if<ListValue>(&value)) return writeList(assembled, *list);
    if (const auto* integer = std::get_if<int64_t>(&value)) return wrap(pte::CreateInt(builder_, *integer));
    if (const auto* flag = std::get_if<bool>(&value)) return wrap(pte::CreateBool(builder_, *flag));
    // Every field is written, because FlatBuffers would take -0.0 for the default and leave it out.
    if (const auto* number = std::get_if<double>(&value))
      return wrap(withEveryField(builder_, [&] { return pte::CreateDouble(builder_, *number); }));
    if (const auto* text = std::get_if<std::string>(&value))
      return wrap(pte::CreateString(builder_, builder_.CreateString(*text)));
    if (const auto* numbers = std::get_if<std::vector<double>>(&value))
      return wrap(pte::CreateDoubleListDirect(builder_, numbers));
    return wrap(pte::CreateNull(builder_));
  }

  Offset<pte::Instruction> writeInstruction(const Instruction& instruction) {
    const auto& [kind, target, args, loc] = instruction;
    if (kind == Instruction::Kind::Kernel) {
      return pte::CreateInstruction(builder_, pte::Action::KernelCall,
                                    pte::CreateKernelCallDirect(builder_, target, &args).Union());
    }
    if (kind == Instruction::Kind::Delegate) {
      return pte::CreateInstruction(builder_, pte::Action::DelegateCall,
                                    pte::CreateDelegateCallDirect(builder_, target, &args).Union());
    }
    return pte::CreateInstruction(builder_, pte::Action::JumpFalse,
                                  pte::CreateJumpFalse(builder_, args[0], target).Union());
  }

  Offset<pte::Operator> writeOperator(const std::string& op) {
    size_t dot = op.find('.');
    return pte::CreateOperatorDirect(builder_, op.substr(0, dot).c_str(),
                                     dot == std::string::npos ? "" : op.c_str() + dot + 1);
  }

  template <class Items, class Write>
  static auto writeEach(const Items& items, Write write) {
    std::vector<decltype(write(items[0]))> tables;
    for (const auto& item : items) tables.push_back(write(item));
    return tables;
  }

  Offset<pte::Delegate> writeDelegate(const DelegateEntry& delegate) {
    auto specs = writeEach(delegate.options, [&](const auto& option) {
      std::vector<uint8_t> value(option.second.begin(), option.second.end());
      return pte::CreateCompileSpecDirect(builder_, option.first.c_str(), &value);
    });
    auto blob = pte::CreateBlobReference(builder_, pte::Storage::Segment, addSegment(contents_.blobs[nextBlob_++]));
    return pte::CreateDelegateDirect(builder_, delegate.id.c_str(), blob, &specs);
  }

  Offset<pte::Method> writeMethod(const AssembledMethod& assembled) {
    auto values = writeEach(assembled.values, [&](const ValueEntry& value) { return writeValue(assembled, value); });
    auto instructions = writeEach(assembled.instructions,
                                  [&](const Instruction& instruction) { return writeInstruction(instruction); });
    auto operators = writeEach(assembled.operators, [&](const std::string& op) { return writeOperator(op); });
    auto delegates =
        writeEach(assembled.delegates, [&](const DelegateEntry& delegate) { return writeDelegate(delegate); });
    std::vector<Offset<pte::Chain>> chains{
        pte::CreateChainDirect(builder_, &assembled.inputs, &assembled.outputs, &instructions)};
    std::vector<int64_t> arenas{0, narrow<int64_t>(assembled.arenaBytes)};
    bool hasState = std::ranges::count(assembled.method->inputs, Role::State, &Input::role) > 0;
    // Stock runtimes would allocate the state again for each method that only returns a number.
    bool hasTensors = std::ranges::any_of(
        assembled.values, [](const ValueEntry& value) { return std::holds_alternative<TensorValue>(value); });
    if (hasState || (hasTensors && contents_.state.bytes() > 0))
      arenas.push_back(narrow<int64_t>(contents_.state.bytes() + kReadSlack));
    auto nesting = pte::CreateNestingDirect(builder_, assembled.method->inputNesting.c_str(),
                                            assembled.method->outputNesting.c_str());
    return pte::CreateMethodDirect(builder_, assembled.method->name.c_str(), nesting, &values, &assembled.inputs,
                                   &assembled.outputs, &chains, &operators, &delegates, &arenas);
  }

  const Contents& contents_;
  FlatBufferBuilder builder_;
  std::vector<Offset<pte::Segment>> segments_;
  Packed constants_, initialState_;
  size_t nextBlob_ = 0;
};

}  // namespace

void Contents::forEachTensorWithData(FunctionRef<void(const TensorValue&)> visit) const {
  for (const AssembledMethod& assembled : assembledMethods) {
    for (const ValueEntry& value : assembled.values) {
      if (const auto* tensor = std::get_if<TensorValue>(&value); tensor && tensor->data) visit(*tensor);
    }
  }
}

void Contents::forEachDelegateWeight(FunctionRef<void(const CompiledPartition::Weight&)> visit) const {
  for (const AssembledMethod& assembled : assembledMethods) {
    for (const DelegateEntry& delegate : assembled.delegates) {
      for (const CompiledPartition::Weight& weight : delegate.partition.weights) visit(weight);
    }
  }
}

std::vector<uint8_t> programHeader(const Contents& contents) { return ProgramSerializer(contents).run(); }

std::vector<uint8_t> tensorDataHeader(const Contents& contents) {
  struct Entry {
    const StoredWeight* weight;
    const Type* layout;
  };
  StoredWeight checksums{std::string(kDataChecksumsKey), contents.externalChecksums.offset,
                         contents.externalChecksums.size};
  std::map<std::string, Entry> byKey{{checksums.key, {&checksums, nullptr}}};
  contents.forEachTensorWithData([&](const TensorValue& tensor) {
    if (contents.external.contains(*tensor.data))
      byKey[externalKey(contents, tensor)] = {&contents.external[*tensor.data], &tensor.type};
  });
  contents.forEachDelegateWeight([&](const CompiledPartition::Weight& use) {
    if (!contents.external.contains(*use.constant)) return;
    const StoredWeight& weight = contents.external.named(use);
    byKey[weight.key] = {&weight, nullptr};
  });

  FlatBufferBuilder builder;
  std::vector<Offset<ptd::Segment>> segments;
  std::vector<Offset<ptd::Entry>> entries;
  for (const auto& [key, entry] : byKey) {
    Offset<ptd::Layout> layout;
    if (entry.layout) {
      std::vector<int32_t> sizes = sizesOf(*entry.layout);
      std::vector<uint8_t> order = dimOrderOf(*entry.layout);
      layout = ptd::CreateLayoutDirect(builder, static_cast<int8_t>(entry.layout->dtype), &sizes, &order);
    }
    entries.push_back(
        withEveryField(builder, [&] { return ptd::CreateEntryDirect(builder, key.c_str(), segments.size(), layout); }));
    segments.push_back(
        withEveryField(builder, [&] { return ptd::CreateSegment(builder, entry.weight->offset, entry.weight->size); }));
  }
  ptd::FinishTensorDataBuffer(builder, ptd::CreateTensorDataDirect(builder, 0, &segments, &entries));
  constexpr uint64_t kExtensionBytes = 48;
  return splice(builder, extensionOf("FH01", {kExtensionBytes, builder.GetSize(), contents.externalSegmentBase,
                                              contents.externalChecksums.end()}));
}

}  // namespace ptec::pte_writer
