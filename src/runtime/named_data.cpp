#include "ptec/runtime/named_data.h"

#include <schemas/tensor_data_generated.h>

#include "runtime/checksums.h"
#include "runtime/flat.h"

namespace ptec {

FileRange subrange(const FileRange& whole, uint64_t offset, uint64_t size) {
  require(offset <= whole.size && size <= whole.size - offset, Code::Format,
          "{} is cut short or damaged: {} bytes at offset {} lie outside the {} that should hold them; copy or "
          "download it again",
          whole.source->name(), size, offset, whole.size);
  return {whole.source, whole.offset + offset, size};
}

TensorPlan tensorLayout(int64_t dtype, const Dims& sizes, const Dims& order) {
  TensorPlan tensor{.dtype = dtypeFromCode(dtype), .sizes = sizes};
  // Both calls refuse an overflow. Strides can overflow even where a size of 0 keeps the byte count from doing so.
  tensor.bytes();
  contiguousStrides(sizes);
  Dims sorted = order;
  std::ranges::sort(sorted);
  bool isPermutation = order.size() == sizes.size();
  for (int d = 0; d < sorted.size(); ++d) isPermutation &= sorted[d] == d;
  require(isPermutation, Code::Format, "the file is damaged: {} is not an order of {} dims", order, sizes.size());
  if (order != sorted) tensor.order = order;
  return tensor;
}

void NamedData::addTensorDataFile(const std::shared_ptr<const CheckedSource>& source) {
  constexpr uint64_t kHeaderSize = 48;
  Blob header = source->read(0, std::min(source->size(), kHeaderSize));
  require(header.size() == kHeaderSize && header.text().substr(4, 8) == "FT01FH01", Code::Format,
          "{} is not a .ptd file of weights", source->name());
  auto field = [&](uint64_t offset) { return readScalar<uint64_t>(header.bytes(), offset); };
  FileRange file{source, 0, source->size()};
  constexpr uint64_t kTableOffsetAt = 16, kTableSizeAt = 24, kSegmentBaseAt = 32;
  FileRange table = subrange(file, field(kTableOffsetAt), field(kTableSizeAt));
  Blob buffer = source->read(0, table.offset + table.size).aligned(8);
  const auto& root = flat::verifiedRoot<ptd::TensorData>(buffer, source->name());
  FileRange segmentBytes = subrange(file, field(kSegmentBaseAt), file.size - field(kSegmentBaseAt));
  auto segments = flat::items(root.segments());
  for (const ptd::Entry* item : flat::items(root.entries())) {
    if (flat::text(item->key()) == kDataChecksumsKey) source->requireChecksums();
    const ptd::Segment* segment = flat::at(segments, item->segment(), "segment");
    Entry entry{subrange(segmentBytes, segment->offset(), segment->size())};
    if (const ptd::Layout* layout = item->layout()) {
      entry.layout = tensorLayout(layout->dtype(), flat::dims(layout->sizes()), flat::dims(layout->dim_order()));
    }
    entries_.try_emplace(flat::text(item->key()), std::move(entry));
  }
}

const NamedData::Entry& NamedData::entry(std::string_view key) const {
  auto found = entries_.find(key);
  require(found != entries_.end(), Code::Input,
          "the weight \"{}\" is not in the program; give the .ptd file that was saved with it (--data FILE)", key);
  return found->second;
}

FileRange NamedData::contentsOf(const TensorPlan& tensor) const {
  if (tensor.contents) return *tensor.contents;
  std::string key = tensor.externalKey.value_or("");
  const auto& [bytes, layout] = entry(key);
  if (layout && (layout->dtype != tensor.dtype || layout->sizes != tensor.sizes || layout->order != tensor.order)) {
    fail(Code::Input, "{} holds \"{}\" as {}{}, but the program needs {}{}; it was saved with another program",
         bytes.source->name(), key, longName(layout->dtype), layout->sizes, longName(tensor.dtype), tensor.sizes);
  }
  return subrange(bytes, 0, tensor.bytes());
}

}  // namespace ptec
