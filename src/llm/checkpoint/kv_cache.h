#pragma once

#include "llm/checkpoint/architecture.h"
#include "ptec/compiler/import/trace.h"
#include "ptec/llm/checkpoint.h"

namespace ptec::llm {

/// The most tokens in one call. Longer prompts are read in pieces, which keeps the planned memory small.
constexpr int64_t kMostTokensAtOnce = 128;

/// The keys and values of the layers that look equally far back, and attention over them. Tensors are
/// [1, position, head, element].
///
/// If the layers see only a window, the cache is a ring that holds the window and one call's tokens. Position p is then
/// in slot p % length.
class KvCache {
 public:
  /// `positions` are those of the call's tokens, and `start` is the first of them.
  KvCache(const Architecture& model, const CheckpointOptions& options, int64_t window, Traced start, Traced positions);

  /// Adds the keys and values to the buffers under `path`, and attends to all that those hold.
  Traced attend(const std::string& path, Traced queries, Traced keys, Traced values);
  int64_t maxRewind() const;
  /// Tells the writer which of the method's buffers need no first value.
  void markUnreadBuffers(Method& method) const;

 private:
  Traced visibleSlots(Traced positions, int64_t window) const;
  Traced write(const std::string& name, Traced rows);

  const Architecture& model_;
  CheckpointOptions options_;
  int64_t length_;
  Traced start_, slots_;
  /// [token, slot]. Empty where the causal kernel needs none.
  std::optional<Traced> mask_;
  ConstantPtr zeros_;
  std::set<std::string> buffers_;
};

}  // namespace ptec::llm
