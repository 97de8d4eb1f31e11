// Reads what follows the machine code in a compiled library's file.
#pragma once

#include "backends/aot/format.h"
#include "ptec/runtime/plan.h"

namespace ptec::aot {

struct Payload {
  /// Nothing if ptec did not write `library`.
  static std::optional<Payload> of(const SourcePtr& library);

  uint64_t codeBytes;
  /// A .pte.
  SourcePtr program;
  CallSpec call;
};

}  // namespace ptec::aot
