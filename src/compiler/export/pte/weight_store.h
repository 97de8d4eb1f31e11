// The weights of one file. They are loaded, hashed and written one at a time, and equal bytes are stored once.
#pragma once

#include "ptec/compiler/partition/target.h"

namespace ptec::pte_writer {

/// Segments, and so the weights in them, start on multiples of this.
constexpr uint64_t kSegmentAlignment = 128;

struct StoredWeight {
  std::string key;
  /// From the start of the file's segments.
  uint64_t offset, size;
};

class WeightStore {
 public:
  /// Weights are written in the order in which they were first added.
  void add(const ConstantPtr& constant);
  bool contains(const Constant& constant) const { return positions_.contains(constant.identity()); }
  /// Until `write`, this is a stand-in that takes at least as much room in a header as the real entry will.
  const StoredWeight& operator[](const Constant& constant) const {
    return weights_[positions_.at(constant.identity())];
  }
  /// For a weight that a delegate looks up by key. Its constant must have been added.
  void addNamed(const CompiledPartition::Weight& weight);
  const StoredWeight& named(const CompiledPartition::Weight& weight) const;
  uint64_t totalBytes() const;

  /// Calls `written` with each weight's size.
  void write(Sink& sink, uint64_t base, FunctionRef<void(uint64_t)> written);
  /// `keyOf` gives a constant's content key. Call `write` first, on every store whose constants it is asked about.
  void writeNamed(Sink& sink, uint64_t base, FunctionRef<std::string(const Constant&)> keyOf);
  /// The end of the last weight.
  uint64_t end() const { return end_; }

 private:
  struct Named {
    CompiledPartition::Weight use;
    StoredWeight stored;
  };

  /// Returns the offset of `bytes`.
  uint64_t append(Sink& sink, uint64_t base, Bytes bytes);

  std::vector<ConstantPtr> constants_;
  std::vector<StoredWeight> weights_;
  std::unordered_map<std::string_view, size_t> positions_;
  std::vector<Named> named_;
  std::unordered_map<std::string, size_t> namedPositions_;
  uint64_t end_ = 0;
};

}  // namespace ptec::pte_writer
