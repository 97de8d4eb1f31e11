// The safetensors format: the length of a JSON header in 8 bytes, that header, and then the tensors' elements.
#pragma once

#include "ptec/support/bytes.h"
#include "ptec/support/tensor.h"

namespace ptec::llm {

struct StoredTensor {
  std::string name;
  /// As the format spells it: "BF16".
  std::string dtype;
  Dims sizes;
  SourcePtr file;
  uint64_t offset = 0, bytes = 0;
};

/// Refuses a header whose tensors overlap, or do not lie inside the file.
std::vector<StoredTensor> readSafetensorsHeader(const SourcePtr& file);

}  // namespace ptec::llm
