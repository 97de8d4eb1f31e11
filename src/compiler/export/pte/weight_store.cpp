#include "compiler/export/pte/weight_store.h"

#include <unordered_set>

#include "support/checked.h"
#include "support/hash.h"

namespace ptec::pte_writer {
namespace {

std::string standInKey(size_t position) {
  std::string key = format("{}", position);
  key.resize(kContentKeyLength, '-');
  return key;
}

/// All that decides the packed form of `weight`, with each constant spelled by `name`.
std::string describeWeight(const CompiledPartition::Weight& weight, FunctionRef<std::string(const Constant&)> name) {
  std::string text = format("{} {}", name(*weight.constant), weight.packing);
  for (const ConstantPtr& other : weight.packedWith) text += " " + name(*other);
  return text;
}

std::string identityOf(const CompiledPartition::Weight& weight) {
  return describeWeight(weight, [](const Constant& constant) { return constant.identity(); });
}

}  // namespace

void WeightStore::add(const ConstantPtr& constant) {
  bool isNew = positions_.emplace(constant->identity(), constants_.size()).second;
  if (!isNew) return;
  constants_.push_back(constant);
  weights_.push_back({standInKey(weights_.size()), 0, constant->byteSize()});
}

void WeightStore::addNamed(const CompiledPartition::Weight& weight) {
  bool isNew = namedPositions_.emplace(identityOf(weight), named_.size()).second;
  if (!isNew) return;
  named_.push_back({weight, {standInKey(named_.size()), 0, weight.constant->byteSize()}});
}

const StoredWeight& WeightStore::named(const CompiledPartition::Weight& weight) const {
  return named_[namedPositions_.at(identityOf(weight))].stored;
}

uint64_t WeightStore::totalBytes() const {
  uint64_t total = 0;
  for (const StoredWeight& weight : weights_) total += weight.size;
  return total;
}

uint64_t WeightStore::append(Sink& sink, uint64_t base, Bytes bytes) {
  // Only weights that are large enough for it to matter get the full alignment.
  constexpr uint64_t kSmallAlignment = 16, kSmallBytes = 256;
  uint64_t offset = alignUp(end_, bytes.size() < kSmallBytes ? kSmallAlignment : kSegmentAlignment);
  sink.write(base + offset, bytes);
  end_ = offset + bytes.size();
  return offset;
}

void WeightStore::write(Sink& sink, uint64_t base, FunctionRef<void(uint64_t)> written) {
  std::unordered_map<std::string, uint64_t> offsets;
  for (size_t i = 0; i < constants_.size(); ++i) {
    Blob data = constants_[i]->load().data;
    StoredWeight& weight = weights_[i];
    require(data.size() == weight.size, Code::Internal, "a constant of type {} has {} bytes", constants_[i]->type(),
            data.size());
    weight.key = contentKey(data.bytes());
    auto [found, isNew] = offsets.try_emplace(weight.key);
    if (isNew) found->second = append(sink, base, data.bytes());
    weight.offset = found->second;
    written(weight.size);
  }
}

void WeightStore::writeNamed(Sink& sink, uint64_t base, FunctionRef<std::string(const Constant&)> keyOf) {
  std::unordered_map<std::string, uint64_t> offsets;
  std::unordered_set<std::string> claimedContents;
  for (auto& [use, stored] : named_) {
    const StoredWeight& content = (*this)[*use.constant];
    stored.key = use.packing.empty() ? content.key : contentKey(bytesOf(describeWeight(use, keyOf)));
    auto [found, isNew] = offsets.try_emplace(stored.key, content.offset);
    // ExecuTorch finds the key of a weight from its address, so two keys must not share their bytes.
    if (isNew && !claimedContents.insert(content.key).second)
      found->second = append(sink, base, use.constant->load().data.bytes());
    stored.offset = found->second;
  }
}

}  // namespace ptec::pte_writer
