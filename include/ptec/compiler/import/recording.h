// What LibTorch's dispatcher saw in one run of a function. It is plain data, so the core needs no LibTorch to read it.
#pragma once

#include "ptec/compiler/import/tree.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

struct Recording {
  struct Origin {
    std::string name;
    Role role = Role::User;
    /// The value before the run of anything but a user's input.
    OwnedTensor data;
  };

  /// An FX graph, serialized as in a .pt2.
  std::string graph;
  /// One for each of the graph's inputs.
  std::vector<Origin> inputs;
  TreeSpec outputs;
};

/// A method of fixed sizes, with every call as it was made.
Method readRecording(const Recording& recording, const OpTable& ops);

}  // namespace ptec
