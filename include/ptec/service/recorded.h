// From what LibTorch's dispatcher recorded to a method.
#pragma once

#include "ptec/compiler/import/recording.h"

namespace ptec {

struct CaptureOptions {
  enum class Weights : uint8_t {
    /// Parameters and buffers keep their names and data, as in a .pt2.
    Named,
    /// They are folded into the graph, which functionalizes it. Buffers that are written stay state.
    Constants,
    /// They become inputs of the user's, after the others.
    Inputs,
  };

  Weights weights = Weights::Named;
  /// Replaces views and in-place writes with new values, and expands composites.
  bool functionalize = false;
  /// Also expands what is otherwise kept whole for backends, such as `linear`, so that only kernels are left.
  bool decompose = false;
};

/// `recordings` are of one function, on different examples. `generalize` says which dims then become dynamic.
Method methodOf(std::span<const Recording> recordings, const OpTable& ops, const CaptureOptions& options = {});

}  // namespace ptec
