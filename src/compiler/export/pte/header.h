// The FlatBuffers at the start of .pte and .ptd files.
#pragma once

#include <map>

#include "compiler/export/pte/assembled_method.h"
#include "compiler/export/pte/weight_store.h"

namespace ptec::pte_writer {

struct Extent {
  uint64_t end() const { return offset + size; }

  uint64_t offset = 0, size = 0;
};

/// Everything that a header describes.
struct Contents {
  /// The store of the file that holds `constant`.
  const WeightStore& storeOf(const Constant& constant) const {
    return external.contains(constant) ? external : internal;
  }
  /// Calls `visit` for each tensor that has data, and for each delegate's weight.
  void forEachTensorWithData(FunctionRef<void(const TensorValue&)> visit) const;
  void forEachDelegateWeight(FunctionRef<void(const CompiledPartition::Weight&)> visit) const;

  std::vector<AssembledMethod> assembledMethods;
  StateArena state;
  WeightStore internal, external;
  /// One for each delegate of each method, in order.
  std::vector<Extent> blobs;
  /// Named data other than weights.
  std::map<std::string_view, Extent> attachments;
  /// The last segment of the .ptd.
  Extent externalChecksums;
  /// Where the segments start in each file, and how many bytes they take in the program.
  uint64_t segmentBase = 0, externalSegmentBase = 0, segmentBytes = 0;
};

/// A header does not grow when its stand-in offsets and keys are replaced by the real ones.
std::vector<uint8_t> programHeader(const Contents& contents);
std::vector<uint8_t> tensorDataHeader(const Contents& contents);

}  // namespace ptec::pte_writer
