// The methods in which a program tells how to generate with it. Each takes nothing and returns plain numbers.
#pragma once

namespace ptec::runner_methods {

// ExecuTorch's `TextLLMRunner` reads these.
/// The most tokens in one call.
constexpr const char* kMaxChunk = "get_max_seq_len";
constexpr const char* kMaxContext = "get_max_context_len";
constexpr const char* kStopTokens = "get_eos_ids";
constexpr const char* kUsesCache = "use_kv_cache";
constexpr const char* kTakesChunks = "enable_dynamic_shape";

/// This one is ptec's own; see `CacheLimits`.
constexpr const char* kMaxRewind = "get_max_rewind";

/// The buffers in which transformers' export wrappers keep keys. Each is [batch, head, position, element].
constexpr const char* kExportedKeyCache = "key_cache_";

}  // namespace ptec::runner_methods
