// The reference interpreter: runs a method node by node on the portable kernels, with no optimisation.
#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

class Interpreter {
 public:
  /// Works on a functionalized and decomposed copy of `method`, which may be at any stage.
  explicit Interpreter(const Method& method);

  /// Takes the user's inputs and gives the user's outputs. State persists from one call to the next.
  std::vector<OwnedTensor> run(std::span<const OwnedTensor> inputs);
  /// What the last call wrote to this input of the functionalized method, be it state or the user's.
  const OwnedTensor& writtenTo(size_t input) const { return state_[input]; }

  /// Called with each input and each result, in bodies too. It may put another of the same shape in its place.
  std::function<void(const Value&, OwnedTensor&)> observer;

 private:
  Method method_;
  /// By input position; empty for an input of the user's that no call has written.
  std::vector<OwnedTensor> state_;
};

}  // namespace ptec
