#include "llm/checkpoint/weights.h"

#include "llm/checkpoint/folder_files.h"

namespace ptec::llm {
namespace {

constexpr const char *kSingleFile = "model.safetensors", *kShardIndex = "model.safetensors.index.json";

[[noreturn]] void refuseWithoutWeights(const Folder& folder) {
  for (const std::string& file : folder.files) {
    require(!file.starts_with("model-") || !file.ends_with(".safetensors"), Code::Io,
            "{} has the shard {} but no {}; download that file into the folder", folder.name, file, kShardIndex);
    require(!file.starts_with("pytorch_model"), Code::Unsupported,
            "{} has its weights in {}, a pickle; load the model with transformers, and `save_pretrained` writes {}",
            folder.name, file, kSingleFile);
  }
  fail(Code::Io, "{} has no {}; download that file into the folder", folder.name, kSingleFile);
}

DType floatTypeOf(const StoredTensor& tensor) {
  if (tensor.dtype == "F32") return DType::F32;
  if (tensor.dtype == "F16") return DType::F16;
  if (tensor.dtype == "BF16") return DType::BF16;
  fail(Code::Unsupported,
       "`{}` in {} is {}, and ptec reads F32, F16 and BF16. If this checkpoint is quantized, convert the original with "
       "--quantize",
       tensor.name, tensor.file->name(), tensor.dtype);
}

}  // namespace

Weights::Weights(const Folder& folder) : folderName_(folder.name) {
  if (folder.has(kSingleFile)) {
    addFile(folder, kSingleFile);
    return;
  }
  if (!folder.has(kShardIndex)) refuseWithoutWeights(folder);
  JsonDocument index = readJsonIn(folder, kShardIndex);
  std::set<std::string> shards;
  for (Json file : index.root()["weight_map"].items()) shards.emplace(file.string());
  for (const std::string& shard : shards) addFile(folder, shard);
}

void Weights::addFile(const Folder& folder, const std::string& file) {
  for (const StoredTensor& tensor : readSafetensorsHeader(openIn(folder, file))) {
    auto [known, isNew] = tensors_.try_emplace(tensor.name, tensor);
    require(isNew, Code::Format, "`{}` is in both {} and {}; download the checkpoint again into an empty folder",
            tensor.name, known->second.file->name(), tensor.file->name());
  }
}

ConstantPtr Weights::take(const std::string& name, const Dims& sizes) { return takeRows(name, sizes, 0, sizes[0]); }

ConstantPtr Weights::takeRows(const std::string& name, const Dims& sizes, int64_t first, int64_t count) {
  auto found = tensors_.find(name);
  require(found != tensors_.end(), Code::Format,
          "{} has no tensor `{}`, which its config.json calls for; check that both come from one text model",
          folderName_, name);
  const StoredTensor& tensor = found->second;
  DType dtype = floatTypeOf(tensor);
  require(tensor.sizes == sizes, Code::Format,
          "`{}` in {} has the shape {}, but config.json calls for {}; check that both come from one model", name,
          tensor.file->name(), tensor.sizes, sizes);
  require(tensor.bytes == byteCount(dtype, sizes), Code::Format,
          "{} is damaged: `{}` has {} bytes, but its shape {} needs {}. Download it again", tensor.file->name(), name,
          tensor.bytes, sizes, byteCount(dtype, sizes));
  taken_.insert(name);
  uint64_t rowBytes = tensor.bytes / sizes[0];
  Dims part = sizes;
  part[0] = count;
  return Constant::stored(dtype, part, [=, file = tensor.file, start = tensor.offset + first * rowBytes] {
    return file->read(start, count * rowBytes).aligned(elementSize(dtype));
  });
}

void Weights::refuseUntaken() const {
  for (const auto& [name, tensor] : tensors_) {
    // Old releases of transformers saved these, and newer ones compute them again.
    if (taken_.contains(name) || name.ends_with("rotary_emb.inv_freq")) continue;
    fail(Code::Unsupported,
         "{} has a tensor `{}` that its config.json does not call for; check that both come from one text model",
         tensor.file->name(), name);
  }
}

}  // namespace ptec::llm
