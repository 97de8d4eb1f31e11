#include "llm/checkpoint/safetensors.h"

#include "support/json.h"

namespace ptec::llm {
namespace {

constexpr uint64_t kLengthBytes = 8;
/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;

StoredTensor tensorOf(Json entry, const SourcePtr& file, uint64_t dataStart) {
  StoredTensor tensor{.name = std::string(entry.key()), .dtype = std::string(entry["dtype"].string()), .file = file};
  for (Json size : entry["shape"].items()) tensor.sizes.push_back(size.integer());
  std::vector<Json> offsets = entry["data_offsets"].items();
  require(offsets.size() == 2 && 0 <= offsets[0].integer() && offsets[0].integer() <= offsets[1].integer(),
          Code::Format, "`{}` has no range of bytes", tensor.name);
  tensor.offset = dataStart + offsets[0].integer();
  tensor.bytes = offsets[1].integer() - offsets[0].integer();
  require(tensor.offset + tensor.bytes <= file->size(), Code::Format, "`{}` ends at byte {}, but the file has only {}",
          tensor.name, tensor.offset + tensor.bytes, file->size());
  return tensor;
}

std::vector<StoredTensor> readTensors(const SourcePtr& file) {
  auto length = readScalar<uint64_t>(file->read(0, kLengthBytes).bytes(), 0);
  require(length <= std::min(kLongestHeader, file->size() - kLengthBytes), Code::Format,
          "its header claims {} bytes, in a file of {}", length, file->size());
  JsonDocument header(file->read(kLengthBytes, length).text(), "its header");
  std::vector<StoredTensor> tensors;
  for (Json entry : header.root().items()) {
    if (entry.key() != "__metadata__") tensors.push_back(tensorOf(entry, file, kLengthBytes + length));
  }
  std::ranges::sort(tensors, {}, [](const StoredTensor& tensor) { return std::pair(tensor.offset, tensor.bytes); });
  uint64_t end = kLengthBytes + length;
  for (const StoredTensor& tensor : tensors) {
    require(tensor.offset == end, Code::Format, "`{}` starts at byte {}, but what comes before it ends at {}",
            tensor.name, tensor.offset, end);
    end += tensor.bytes;
  }
  require(end == file->size(), Code::Format, "its tensors end at byte {}, but it has {}", end, file->size());
  return tensors;
}

}  // namespace

std::vector<StoredTensor> readSafetensorsHeader(const SourcePtr& file) {
  try {
    return readTensors(file);
  } catch (const Error& error) {
    if (error.code == Code::Io) throw;
    fail(Code::Format, "{} is damaged or cut short: {}. Download it again", file->name(), error.message);
  }
}

}  // namespace ptec::llm
