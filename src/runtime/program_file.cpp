#include "runtime/program_file.h"

#include <schemas/program_generated.h>

#include "ptec/support/limits.h"
#include "runtime/detours.h"
#include "runtime/flat.h"
#include "runtime/signature.h"

namespace ptec {
namespace {

/// Where the bytes that a method refers to by number are.
class Container {
 public:
  explicit Container(const SourcePtr& source) : file_{source, 0, source->size()} {
    Blob start = source->read(0, std::min<uint64_t>(file_.size, 32));
    bool hasHeader = start.text().substr(8).starts_with("eh00");
    auto field = [&](uint64_t offset) { return hasHeader ? readScalar<uint64_t>(start.bytes(), offset) : file_.size; };
    constexpr uint64_t kProgramSizeAt = 16, kSegmentBaseAt = 24;
    buffer_ = source->read(0, field(kProgramSizeAt)).aligned(16);
    root_ = &flat::verifiedRoot<pte::Program>(buffer_, source->name());

    uint64_t segmentBase = std::min(field(kSegmentBaseAt), file_.size);
    FileRange segmentBytes = subrange(file_, segmentBase, file_.size - segmentBase);
    for (const pte::Segment* segment : flat::items(root_->segments())) {
      segments_.push_back(subrange(segmentBytes, segment->size() > 0 ? segment->offset() : 0, segment->size()));
    }
    for (const pte::InlineData* data : flat::items(root_->inline_blobs())) blobs_.push_back(rangeOf(*data));
    constants_ = unpack(root_->constants());
    if (constants_.empty()) {
      for (const pte::InlineData* data : flat::items(root_->inline_constants())) constants_.push_back(rangeOf(*data));
    }
    if (auto packed = flat::items(root_->initial_state()); !packed.empty()) initialState_ = unpack(packed[0]);
  }

  const pte::Program& root() const { return *root_; }
  FileRange segment(uint32_t index) const { return flat::at(segments_, index, "segment"); }
  FileRange blob(const pte::BlobReference& blob) const {
    return blob.storage() == pte::Storage::Segment ? segment(blob.index()) : flat::at(blobs_, blob.index(), "blob");
  }
  FileRange contents(uint32_t index, const TensorPlan& tensor) const {
    const std::vector<FileRange>& weights = tensor.arena != 0 ? initialState_ : constants_;
    return subrange(flat::at(weights, index, "weight"), 0, tensor.bytes());
  }

 private:
  FileRange rangeOf(const pte::InlineData& data) const {
    if (!data.bytes()) return subrange(file_, 0, 0);
    return subrange(file_, data.bytes()->data() - buffer_.data(), data.bytes()->size());
  }

  /// Each range runs to the segment's end, as only the tensor knows its size.
  std::vector<FileRange> unpack(const pte::PackedSegment* packed) const {
    std::vector<FileRange> ranges;
    if (!packed || !packed->offsets() || packed->offsets()->size() < 2) return ranges;
    FileRange whole = segment(packed->segment());
    for (uint64_t offset : flat::items(packed->offsets()))
      ranges.push_back(subrange(whole, offset, whole.size - offset));
    return ranges;
  }

  FileRange file_;
  Blob buffer_;
  const pte::Program* root_ = nullptr;
  std::vector<FileRange> segments_, blobs_, constants_, initialState_;
};

class MethodDecoder {
 public:
  MethodDecoder(const pte::Method& method, const Container& container)
      : container_(container), values_(flat::items(method.values())) {
    plan.signature.name = flat::text(method.name());
    for (int64_t size : flat::items(method.arena_sizes())) plan.arenaSizes.push_back(std::max<int64_t>(size, 0));
    plan.values.reserve(values_.size());
    for (const pte::Value* value : values_) plan.values.push_back(decode(*value));
    for (const pte::Operator* op : flat::items(method.operators())) {
      std::string overload = flat::text(op->overload());
      plan.operators.push_back(flat::text(op->name()) + (overload.empty() ? "" : ".") + overload);
    }
    for (const pte::Delegate* delegate : flat::items(method.delegates())) plan.delegates.push_back(decode(*delegate));
    for (const pte::Chain* chain : flat::items(method.chains())) append(*chain);
    plan.inputs = ports(valueIndices(method.inputs()));
    plan.outputs = ports(withStringsAsBytes(valueIndices(method.outputs())));
    if (const pte::Nesting* nesting = method.nesting()) {
      plan.inputNesting = flat::text(nesting->inputs());
      plan.outputNesting = flat::text(nesting->outputs());
    }
  }

  MethodPlan plan;

 private:
  int valueIndex(int64_t index) const { return flat::checkedIndex(index, values_.size(), "value"); }

  std::vector<int> valueIndices(const flatbuffers::Vector<int32_t>* field) const {
    std::vector<int> indices = flat::items(field);
    for (int index : indices) valueIndex(index);
    return indices;
  }

  /// A caller gets only tensors, so each string is replaced by a uint8 constant that holds its UTF-8.
  std::vector<int> withStringsAsBytes(std::vector<int> outputs) {
    std::map<int, int> replacements;
    for (int& index : outputs) {
      const Arg* literal = std::get_if<Arg>(&plan.values[index]);
      if (!literal || !literal->is<std::string>()) continue;
      auto [replacement, isNew] = replacements.try_emplace(index, static_cast<int>(plan.values.size()));
      index = replacement->second;
      if (!isNew) continue;
      SourcePtr text = memorySource("a string", Buffer::copyOf(bytesOf(literal->as<std::string>())));
      Dims sizes{static_cast<int64_t>(text->size())};
      plan.values.emplace_back(TensorPlan{.dtype = DType::U8, .sizes = sizes, .contents = {{text, 0, text->size()}}});
    }
    return outputs;
  }

  /// ExecuTorch lists None and fixed strings among the inputs, and None among the outputs, but a caller has nothing to
  /// give or get for them.
  std::vector<int> ports(std::vector<int> indices) const {
    std::erase_if(indices, [&](int index) {
      require(!std::holds_alternative<ListPlan>(plan.values[index]), Code::Unsupported,
              "a list as an input or output of {} is not supported", plan.signature.name);
      return !plan.tensor(index) && !std::get<Arg>(plan.values[index]).isNumber();
    });
    return indices;
  }

  TensorPlan decode(const pte::Tensor& in) const {
    TensorPlan tensor = tensorLayout(in.dtype(), flat::dims(in.sizes()), flat::dims(in.dim_order()));
    limitRank(tensor.sizes.size());
    limitAllocation(tensor.bytes());
    require(in.storage_offset() == 0, Code::Format, "the file is damaged: a tensor has a storage offset");
    require(in.dynamism() != pte::Dynamism::Unbounded, Code::Unsupported,
            "a tensor's size has no maximum; export the model with a maximum for each dynamic dim");
    tensor.varies = in.dynamism() != pte::Dynamism::Static;
    if (const pte::Placement* place = in.placement()) {
      tensor.arena = place->arena();
      tensor.offset = uint64_t{place->offset_high()} << 32 | place->offset_low();
      uint64_t room = flat::at(plan.arenaSizes, tensor.arena, "arena");
      bool fits = tensor.arena > 0 && tensor.offset <= room && tensor.bytes() <= room - tensor.offset;
      bool isAligned = tensor.offset % elementSize(tensor.dtype) == 0;
      require(fits && isAligned, Code::Format,
              "the file is damaged: a tensor of {} bytes at offset {} does not fit its arena of {}", tensor.bytes(),
              tensor.offset, room);
    }
    if (in.extras() && in.extras()->external()) {
      tensor.externalKey = flat::text(in.extras()->name());
    } else if (in.data_index() > 0) {
      tensor.contents = container_.contents(in.data_index(), tensor);
    }
    return tensor;
  }

  template <class T>
  ListPlan decodeList(const flatbuffers::Vector<T>* field, pte::Content wanted) const {
    ListPlan list{.holdsTensors = wanted == pte::Content::Tensor};
    for (T index : flat::items(field)) {
      bool isNone = list.holdsTensors && (index == -1 || values_[valueIndex(index)]->content_as_Null());
      require(isNone || values_[valueIndex(index)]->content_type() == wanted, Code::Format,
              "the file is damaged: a list holds a value of the wrong kind");
      list.items.push_back(isNone ? ListPlan::kNone : static_cast<int>(index));
    }
    return list;
  }

  ValuePlan decode(const pte::Value& value) const {
    using enum pte::Content;
    if (value.content_type() != Null) flat::requirePresent(value.content(), "a value's content");
    switch (value.content_type()) {
      case Null: return Arg();
      case Int: return Arg(value.content_as_Int()->value());
      case Bool: return Arg(value.content_as_Bool()->value());
      case Double: return Arg(value.content_as_Double()->value());
      case String: return Arg(flat::text(value.content_as_String()->value()));
      case Tensor: return decode(*value.content_as_Tensor());
      case DoubleList: return Arg(flat::items(value.content_as_DoubleList()->items()));
      case BoolList: return Arg(flat::dims(value.content_as_BoolList()->items()));
      case IntList: return decodeList(value.content_as_IntList()->items(), Int);
      case TensorList: return decodeList(value.content_as_TensorList()->items(), Tensor);
      case OptionalTensorList: return decodeList(value.content_as_OptionalTensorList()->items(), Tensor);
      default: fail(Code::Format, "the file is damaged, or newer than this ptec: a value is of an unknown kind");
    }
  }

  DelegatePlan decode(const pte::Delegate& in) const {
    DelegatePlan delegate{flat::text(in.id()), container_.blob(flat::present(in.blob(), "a delegate's blob"))};
    for (const pte::CompileSpec* spec : flat::items(in.specs())) {
      delegate.specs.emplace_back(flat::text(spec->key()), textOf(flat::items(spec->value())));
    }
    return delegate;
  }

  /// Chains run one after another, so they are joined into one list.
  void append(const pte::Chain& chain) {
    auto instructions = flat::items(chain.instructions());
    auto first = static_cast<int>(plan.instructions.size());
    for (const pte::Instruction* instruction : instructions) {
      plan.instructions.push_back(decode(*instruction, first, instructions.size()));
    }
  }

  InstructionPlan decode(const pte::Instruction& in, int chainStart, size_t chainSize) const {
    using enum InstructionPlan::Kind;
    if (const auto* call = in.action_as_KernelCall()) {
      return {Kernel, flat::checkedIndex(call->op(), plan.operators.size(), "operator"), valueIndices(call->args())};
    }
    if (const auto* call = in.action_as_DelegateCall()) {
      int delegate = flat::checkedIndex(call->delegate(), plan.delegates.size(), "delegate");
      return {Delegate, delegate, valueIndices(call->args())};
    }
    if (const auto* jump = in.action_as_JumpFalse()) {
      int target = chainStart + flat::checkedIndex(jump->target(), chainSize + 1, "instruction");
      return {JumpFalse, target, {valueIndex(jump->condition())}};
    }
    if (const auto* move = in.action_as_Move()) return {Move, 0, {valueIndex(move->from()), valueIndex(move->to())}};
    if (const auto* release = in.action_as_Free()) return {Free, 0, {valueIndex(release->value())}};
    fail(Code::Format, "the file is damaged, or newer than this ptec: an instruction is of an unknown kind");
  }

  const Container& container_;
  std::vector<const pte::Value*> values_;
};

[[noreturn]] void refuseKindOfFile(const Source& source) {
  require(source.size() > 0, Code::Format, "{} is empty; copy or convert it again", source.name());
  Blob start = source.read(0, std::min<uint64_t>(source.size(), 64));
  std::string_view text = start.text();
  std::string_view identifier = text.substr(std::min<size_t>(text.size(), 4), 4);
  std::string_view advice = "is not a .pte program; `ptec convert` makes one from a .pt2";
  if (text.starts_with("PK")) advice = "is a zip archive, not a .pte program; if it is a .pt2, `ptec convert` it first";
  if (identifier == "FT01") advice = "holds only weights; give the .pte program, and this file with --data";
  if (identifier.starts_with("ET")) advice = "is a .pte of another version than ET12, which is the one that ptec runs";
  if (text.starts_with("version https://git-lfs")) advice = "is a Git LFS pointer; fetch the file with `git lfs pull`";
  if (trim(text).starts_with("<")) advice = "is a web page, not a .pte program; download the file itself";
  fail(Code::Format, "{} {}", source.name(), advice);
}

}  // namespace

bool ProgramFile::startsLikeProgram(const Source& source) {
  return source.size() >= 8 && source.read(4, 4).text() == pte::ProgramIdentifier();
}

ProgramFile::ProgramFile(const SourcePtr& file, const OpTable& kernels) {
  auto source = sources_.emplace_back(std::make_shared<CheckedSource>(file));
  if (!startsLikeProgram(*source)) refuseKindOfFile(*source);
  Container container(source);
  for (const pte::NamedData* entry : flat::items(container.root().named_data())) {
    namedData.add(flat::text(entry->key()), container.segment(entry->segment()));
  }
  if (namedData.contains(kProgramChecksumsKey)) source->requireChecksums();
  hasMetadata = namedData.contains(kMetadataKey);
  Metadata metadata = hasMetadata ? Metadata::parse(namedData[kMetadataKey].read().text()) : Metadata();
  for (const pte::Method* method : flat::items(container.root().methods())) {
    MethodPlan& plan = methods.emplace_back(std::move(MethodDecoder(*method, container).plan));
    if (hasMetadata) {
      adoptSignature(plan, metadata);
    } else {
      deriveSignature(plan);
    }
    skipDetours(plan, kernels);
  }
  require(!methods.empty(), Code::Format, "{} has no methods", source->name());
}

void ProgramFile::addTensorDataFile(const SourcePtr& file) {
  namedData.addTensorDataFile(sources_.emplace_back(std::make_shared<CheckedSource>(file)));
}

void ProgramFile::checkInBackground() const {
  for (const auto& source : sources_) source->checkInBackground();
}

void ProgramFile::finishChecks() const {
  for (const auto& source : sources_) source->finishChecks();
}

}  // namespace ptec
