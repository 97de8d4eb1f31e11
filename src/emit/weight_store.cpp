#include "emit/weight_store.h"

#include "support/checked.h"
#include "support/hash.h"

namespace ptec::emit {

void WeightStore::add(const ConstantPtr& constant) {
  if (!positions_.emplace(constant->identity(), constants_.size()).second) return;
  constants_.push_back(constant);
  std::string standIn = format("{}", weights_.size());
  standIn.resize(kContentKeyLength, '-');
  weights_.push_back({std::move(standIn), 0, constant->byteSize()});
}

uint64_t WeightStore::totalBytes() const {
  uint64_t total = 0;
  for (const StoredWeight& weight : weights_) total += weight.size;
  return total;
}

void WeightStore::write(Sink& sink, uint64_t base, FunctionRef<void(uint64_t)> written) {
  // Only weights that are large enough for it to matter get the full alignment.
  constexpr uint64_t kSmallAlignment = 16, kSmallBytes = 256;
  std::unordered_map<std::string, uint64_t> offsets;
  for (size_t i = 0; i < constants_.size(); ++i) {
    Blob data = constants_[i]->load().data;
    StoredWeight& weight = weights_[i];
    require(data.size() == weight.size, Code::Internal, "a constant of type {} has {} bytes", constants_[i]->type(),
            data.size());
    weight.key = contentKey(data.bytes());
    auto [found, isNew] =
        offsets.try_emplace(weight.key, alignUp(end_, weight.size < kSmallBytes ? kSmallAlignment : kSegmentAlignment));
    weight.offset = found->second;
    if (isNew) {
      sink.write(base + weight.offset, data.bytes());
      end_ = weight.offset + weight.size;
    }
    written(weight.size);
  }
}

}  // namespace ptec::emit
