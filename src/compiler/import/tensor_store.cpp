#include "compiler/import/tensor_store.h"

#include "compiler/import/pickle.h"
#include "ptec/support/limits.h"
#include "support/checked.h"

namespace ptec {
namespace {

using Kind = Pickled::Kind;

Blob readElements(const ZipArchive& zip, const StoredTensor& stored) {
  uint64_t bytes = byteCount(stored.dtype, stored.sizes);
  if (bytes == 0) return Buffer(0);
  size_t width = elementSize(stored.dtype);
  Blob storage = zip.read(stored.path).aligned(width);
  Dims contiguous = contiguousStrides(stored.sizes);
  if (stored.strides == contiguous) return storage.slice(stored.offset * width, bytes);
  Buffer copy(bytes);
  copyStrided(width, stored.sizes, storage.data() + stored.offset * width, stored.strides, copy.data(), contiguous);
  return copy;
}

DType dtypeOfStorage(std::string_view global) {
  constexpr std::pair<std::string_view, DType> kStorages[] = {
      {"Float", DType::F32}, {"Double", DType::F64}, {"Half", DType::F16},         {"BFloat16", DType::BF16},
      {"Long", DType::I64},  {"Int", DType::I32},    {"Short", DType::I16},        {"Char", DType::I8},
      {"Byte", DType::U8},   {"Bool", DType::Bool},  {"ComplexFloat", DType::C64}, {"ComplexDouble", DType::C128}};
  for (auto [name, dtype] : kStorages) {
    if (global == format("torch {}Storage", name)) return dtype;
  }
  fail(Code::Unsupported, "tensors stored as `{}` are not supported", global);
}

Dims dimsOf(const Pickled& tuple) {
  Dims dims;
  for (size_t i = 0; i < tuple.items.size(); ++i) dims.push_back(tuple.at(i, Kind::Integer).integer);
  return dims;
}

class TensorCollector {
 public:
  explicit TensorCollector(SourcePtr source) : store_(std::move(source)) {}

  TensorCollector& run() {
    std::optional<std::string> folder = folderHolding(store_.zip(), "data.pkl");
    require(folder.has_value(), Code::Format, "{} has no data.pkl, so torch.save did not write it",
            store_.zip().name());
    folder_ = *folder;
    Blob bytes = store_.zip().read(folder_ + "data.pkl");
    visitsLeft_ = 4 * uint64_t{bytes.size()};
    visit(Pickle(bytes.bytes()).root(), "", 0);
    return *this;
  }

  std::vector<ArchivedTensor> tensors;
  std::map<std::string, TensorSubclass, std::less<>> subclasses;

 private:
  void visit(const Pickled& object, std::string_view name, int depth) {
    limitNesting(depth, store_.zip().name());
    require(visitsLeft_ > 0, Code::Format, "the objects in {} contain themselves", store_.zip().name());
    --visitsLeft_;
    if (object.kind == Kind::Call && object.text == "torch._utils _rebuild_tensor_v2") return add(object, name);
    if (object.kind == Kind::Call && object.text.starts_with("torch._utils _rebuild_parameter"))
      return visit(object.at(0, Kind::Call), name, depth + 1);
    // A plain tensor with attributes, such as those that an export leaves on an input with dynamic dims.
    if (object.kind == Kind::Call && object.text == "torch._tensor _rebuild_from_type_v2" &&
        object.at(0, Kind::Global).text == "torch._utils _rebuild_tensor_v2" &&
        object.at(1, Kind::Global).text == "torch Tensor") {
      return add(object.at(2, Kind::Sequence), name);
    }
    if (object.kind == Kind::Call && object.text == "torch._tensor _rebuild_from_type_v2" &&
        object.at(0, Kind::Global).text == "torch._utils _rebuild_wrapper_subclass") {
      return addSubclass(object, name, depth);
    }
    // Anything else that is rebuilt is a tensor of a kind that its parts do not describe.
    if (object.kind == Kind::Call && object.text.find(" _rebuild_") != std::string::npos) return;
    std::string_view key;
    for (const Pickled* item : object.items) {
      visit(*item, key, depth + 1);
      key = item->kind == Kind::Text ? item->text : std::string_view();
    }
  }

  void add(const Pickled& call, std::string_view name) {
    const Pickled& storage = call.at(0, Kind::Storage);
    StoredTensor stored{.path = format("{}data/{}", folder_, storage.at(2, Kind::Text).text),
                        .dtype = dtypeOfStorage(storage.at(1, Kind::Global).text),
                        .sizes = dimsOf(call.at(2, Kind::Sequence)),
                        .strides = dimsOf(call.at(3, Kind::Sequence)),
                        .offset = call.at(1, Kind::Integer).integer};
    // After the six usual arguments comes the mark of a lazy conjugate.
    require(!isComplex(stored.dtype) || call.items.size() <= 6, Code::Unsupported,
            "a tensor was saved as the conjugate of another; call resolve_conj() on it before exporting");
    tensors.push_back(store_.tensor(name, stored));
  }

  /// Its last argument is its state, which holds its attributes by name.
  void addSubclass(const Pickled& call, std::string_view name, int depth) {
    std::string_view global = call.at(1, Kind::Global).text;
    TensorSubclass subclass{.className = std::string(global.substr(global.find(' ') + 1))};
    auto outerTensors = std::exchange(tensors, {});
    auto outerSubclasses = std::exchange(subclasses, {});
    visit(*call.items.back(), "", depth + 1);
    for (const ArchivedTensor& part : tensors) subclass.parts.emplace(part.name, part.tensor);
    for (const auto& [attribute, inner] : subclasses) {
      for (const auto& [path, part] : inner.parts) subclass.parts.emplace(format("{}.{}", attribute, path), part);
    }
    tensors = std::move(outerTensors);
    subclasses = std::move(outerSubclasses);
    subclasses.emplace(name, std::move(subclass));
  }

  TensorStore store_;
  std::string folder_;
  uint64_t visitsLeft_ = 0;
};

}  // namespace

int64_t extentOf(const StoredTensor& stored) {
  require(stored.sizes.size() == stored.strides.size() && stored.offset >= 0 &&
              std::ranges::all_of(stored.strides, [](int64_t stride) { return stride >= 0; }),
          Code::Format, "the tensor in {} has a damaged layout", stored.path);
  if (byteCount(stored.dtype, stored.sizes) == 0) return 0;
  int64_t last = stored.offset;
  for (int d = 0; d < stored.sizes.size(); ++d)
    last = checkedAdd(last, checkedMul(stored.sizes[d] - 1, stored.strides[d]));
  return checkedAdd<int64_t>(last, 1);
}

ConstantPtr Placement::constant() const {
  return Constant::stored(stored.dtype, stored.sizes, [*this] { return readElements(*zip, stored); });
}

ArchivedTensor TensorStore::tensor(std::string_view name, const StoredTensor& stored) {
  uint64_t needed = byteCount(stored.dtype, {extentOf(stored)});
  require(needed == 0 || needed <= zip_->entry(stored.path).size, Code::Format,
          "{} in {} is too short for a tensor of shape {}; was the model saved with its real weights?", stored.path,
          zip_->name(), stored.sizes);
  ConstantPtr& constant =
      known_[format("{} {} {} {} {}", stored.path, stored.dtype, stored.sizes, stored.strides, stored.offset)];
  Placement placement{zip_, stored};
  if (!constant) constant = placement.constant();
  return {std::string(name), constant, placement};
}

std::optional<std::string> folderHolding(const ZipArchive& zip, std::string_view path) {
  std::optional<std::string> best;
  for (const auto& [name, entry] : zip.entries()) {
    if (!name.ends_with(path) || name.starts_with("__MACOSX/")) continue;
    std::string folder = name.substr(0, name.size() - path.size());
    if ((folder.empty() || folder.back() == '/') && (!best || folder.size() < best->size())) best = folder;
  }
  return best;
}

std::vector<ArchivedTensor> readTorchFile(SourcePtr source) { return TensorCollector(std::move(source)).run().tensors; }

std::map<std::string, TensorSubclass, std::less<>> readTensorSubclasses(SourcePtr source) {
  return TensorCollector(std::move(source)).run().subclasses;
}

}  // namespace ptec
