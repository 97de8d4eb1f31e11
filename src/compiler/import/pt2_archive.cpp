#include "compiler/import/pt2_archive.h"

#include "support/checked.h"
#include "support/complex.h"

namespace ptec {
namespace {

constexpr int64_t kSchemaMajor = 8;
/// Up to torch 2.7 an archive holds one program, in this entry.
constexpr std::string_view kFlatProgram = "serialized_exported_program.json";

Dims dimsOf(Json integers) {
  Dims dims;
  for (Json integer : integers.items()) dims.push_back(integer["as_int"].integer());
  return dims;
}

/// The value that a dynamic integer input had on export.
std::optional<int64_t> exampleInteger(Json graph, Json argument) {
  Json name = argument.find("as_sym_int") ? argument["as_sym_int"].find("as_name") : Json();
  if (!name) return std::nullopt;
  Json size = graph["sym_int_values"][name.string()].variant();
  if (size.key() == "as_int") return size.integer();
  return size.find("hint") ? std::optional(size["hint"]["as_int"].integer()) : std::nullopt;
}

/// A complex tensor's layout, counted in parts.
StoredTensor asPairs(StoredTensor stored) {
  stored.dtype = partType(stored.dtype);
  for (int64_t& stride : stored.strides) stride = checkedMul<int64_t>(stride, 2);
  stored.offset = checkedMul<int64_t>(stored.offset, 2);
  stored.sizes.push_back(2);
  stored.strides.push_back(1);
  return stored;
}

}  // namespace

DType dtypeFromSchema(int64_t number) {
  switch (number) {
    case 1: return DType::U8;
    case 2: return DType::I8;
    case 3: return DType::I16;
    case 4: return DType::I32;
    case 5: return DType::I64;
    case 6: return DType::F16;
    case 7: return DType::F32;
    case 8: return DType::F64;
    case 9:
    case 10:
    case 11:
      fail(Code::Unsupported,
           "this use of complex tensors is not supported; compute with their real and imaginary parts");
    case 12: return DType::Bool;
    case 13: return DType::BF16;
    default:
      fail(Code::Unsupported,
           "dtype number {} is not supported: only bool, uint8, the signed integers and 16- to 64-bit floats are",
           number);
  }
}

std::optional<DType> partDtypeFromSchema(int64_t number) {
  if (number == 9) return DType::F16;
  if (number == 10) return DType::F32;
  if (number == 11) return DType::F64;
  return std::nullopt;
}

std::vector<std::string> Pt2Archive::programNames(SourcePtr source) {
  ZipArchive zip(std::move(source));
  if (folderHolding(zip, kFlatProgram)) return {std::string(kDefaultProgram)};
  std::string folder = folderHolding(zip, "archive_format").value_or("") + "models/";
  std::vector<std::string> names;
  for (const auto& [path, entry] : zip.entries()) {
    if (!path.starts_with(folder) || !path.ends_with(".json")) continue;
    std::string name = path.substr(folder.size(), path.size() - folder.size() - std::strlen(".json"));
    if (!name.starts_with("._")) names.insert(name == kDefaultProgram ? names.begin() : names.end(), name);
  }
  require(!names.empty(), Code::Format,
          "{} holds no exported program; if it is an AOTInductor package, save the ExportedProgram itself with "
          "torch.export.save",
          zip.name());
  return names;
}

Pt2Archive::Pt2Archive(SourcePtr source, const std::string& programName) : store_(std::move(source)) {
  locateEntries(programName);
}

void Pt2Archive::locateEntries(const std::string& name) {
  const ZipArchive& zip = store_.zip();
  auto readProgram = [&](const std::string& path) {
    program_.emplace(zip.read(path).text(), format("{} in {}", path, zip.name()));
    checkVersion();
  };
  if (std::optional<std::string> flat = folderHolding(zip, kFlatProgram)) {
    readProgram(format("{}{}", *flat, kFlatProgram));
    indexTensors(*flat + "serialized_state_dict.pt", "");
    indexTensors(*flat + "serialized_constants.pt", "");
    examplesPath_ = *flat + "serialized_example_inputs.pt";
    return;
  }
  std::string top = folderHolding(zip, "archive_format").value_or("");
  require(!zip.contains(top + "byteorder") || trim(zip.read(top + "byteorder").text()) == "little", Code::Unsupported,
          "{} was saved on a big-endian machine; export it on a little-endian one", zip.name());
  readProgram(format("{}models/{}.json", top, name));
  for (std::string_view kind : {"weights", "constants"}) {
    indexTensors(format("{}data/{}/{}.pt", top, kind, name),
                 format("{}data/{}/{}_{}_config.json", top, kind, name, kind));
  }
  examplesPath_ = format("{}data/sample_inputs/{}.pt", top, name);
}

void Pt2Archive::checkVersion() const {
  Json version = program()["schema_version"];
  int64_t major = version["major"].integer();
  require(major == kSchemaMajor, Code::Unsupported,
          "{} has export schema version {}.{}, but ptec reads major version {} (torch 2.6 and later); {}",
          store_.zip().name(), major, version["minor"].integer(), kSchemaMajor,
          major > kSchemaMajor ? "update ptec, or export with an earlier torch" : "export it again with a later torch");
}

bool Pt2Archive::holdsData(const std::string& path) const {
  return store_.zip().contains(path) && store_.zip().entry(path).size > 0;
}

/// Up to torch 2.8 the tensors are in a `torch.save` file; since then a config lists raw storages.
void Pt2Archive::indexTensors(const std::string& torchFile, const std::string& config) {
  if (holdsData(config)) {
    std::string folder = config.substr(0, config.rfind('/') + 1);
    configs_.emplace_back(store_.zip().read(config).text(), config);
    for (Json payload : configs_.back().root()["config"].items()) {
      tensors_.emplace(payload.key(), [this, folder, payload] { return readPayload(folder, payload); });
      if (!payload["use_pickle"].boolean()) continue;
      std::string path = format("{}{}", folder, payload["path_name"].string());
      subclasses_.emplace(payload.key(), [this, path] { return readSubclass(path); });
    }
  } else if (holdsData(torchFile)) {
    for (ArchivedTensor& named : readTorchFile(store_.zip().open(torchFile))) {
      tensors_.emplace(named.name, [named] { return named; });
    }
    for (const auto& named : readTensorSubclasses(store_.zip().open(torchFile))) {
      subclasses_.emplace(named.first, [named] { return named.second; });
    }
  }
}

ArchivedTensor Pt2Archive::readPayload(const std::string& folder, Json payload) {
  std::string path = format("{}{}", folder, payload["path_name"].string());
  if (payload["use_pickle"].boolean()) {
    std::vector<ArchivedTensor> found = readTorchFile(store_.zip().open(path));
    require(found.size() == 1, Code::Unsupported,
            "`{}` is a Python object that is no tensor; export the model with plain tensors", payload.key());
    return found[0];
  }
  Json meta = payload["tensor_meta"];
  std::optional<DType> part = partDtypeFromSchema(meta["dtype"].integer());
  StoredTensor stored{.path = path,
                      .dtype = part ? *part : dtypeFromSchema(meta["dtype"].integer()),
                      .sizes = dimsOf(meta["sizes"]),
                      .strides = dimsOf(meta["strides"]),
                      .offset = meta["storage_offset"]["as_int"].integer()};
  return store_.tensor(payload.key(), part ? asPairs(stored) : stored);
}

ArchivedTensor Pt2Archive::tensor(std::string_view name) {
  auto found = tensors_.find(name);
  require(found != tensors_.end(), Code::Format, "{} has no plain tensor for `{}`; export the model again",
          store_.zip().name(), name);
  ArchivedTensor archived = found->second();
  if (!isComplex(archived.placement.stored.dtype)) return archived;
  Placement pairs{archived.placement.zip, asPairs(archived.placement.stored)};
  return {archived.name, pairs.constant(), pairs};
}

std::optional<TensorSubclass> Pt2Archive::readSubclass(const std::string& path) const {
  auto found = readTensorSubclasses(store_.zip().open(path));
  return found.size() == 1 ? std::optional(found.begin()->second) : std::nullopt;
}

std::optional<TensorSubclass> Pt2Archive::subclass(std::string_view name) const {
  auto found = subclasses_.find(name);
  return found == subclasses_.end() ? std::nullopt : found->second();
}

std::vector<OwnedTensor> Pt2Archive::exampleInputs() const {
  std::vector<OwnedTensor> inputs;
  if (!holdsData(examplesPath_)) return inputs;
  for (const ArchivedTensor& named : readTorchFile(store_.zip().open(examplesPath_)))
    inputs.push_back(named.tensor->load());
  size_t position = 0;
  for (Json spec : program()["graph_module"]["signature"]["input_specs"].items()) {
    Json argument = spec.find("user_input") ? spec["user_input"]["arg"] : Json();
    if (!argument || position > inputs.size()) continue;
    if (std::optional<int64_t> example = exampleInteger(program()["graph_module"]["graph"], argument)) {
      inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(position),
                    OwnedTensor::copyOf({DType::I64, {}, &*example}));
      ++position;
    } else if (argument.find("as_tensor")) {
      ++position;
    }
  }
  return inputs;
}

}  // namespace ptec
