// What follows the machine code in a compiled library's file. It is appended, not linked in, because a linker is
// slow with weights and cannot take more than 2 GB of them.
#pragma once

#include "runtime/plan.h"

namespace ptec::aot {

/// How a method's inputs and outputs nest, as PyTorch's tree specifications.
struct CallSpec {
  std::string inputs, outputs;
};

struct Payload {
  /// Nothing if ptec did not write `library`.
  static std::optional<Payload> of(const SourcePtr& library);

  uint64_t codeBytes;
  /// A .pte.
  SourcePtr program;
  CallSpec call;
};

/// The bytes between a library's code and its program, which put that at the start of a page.
uint64_t paddingAfter(uint64_t codeBytes);
/// What follows the program.
std::string trailerOf(uint64_t codeBytes, uint64_t programBytes, const CallSpec& call);

}  // namespace ptec::aot
