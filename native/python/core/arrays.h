// Tensors as Python has them: NumPy arrays, or anything with DLPack.
#pragma once

#include <nanobind/ndarray.h>

#include "boundary.h"
#include "ptec/session/session.h"

namespace ptec::python {

/// One call's tensors, in the order of their ports and with those dtypes where `adaptInput` can give them. They are
/// copied only if they must change. It needs the GIL, also to end.
class GivenTensors {
 public:
  /// `given` is a list, or a dict by name.
  GivenTensors(nb::handle given, const std::vector<Port>& ports);

  std::span<const Tensor> views() const { return views_; }
  std::vector<OwnedTensor> copies() const;

 private:
  void add(nb::handle value, const Port& port);

  std::vector<Tensor> views_;
  std::vector<nb::ndarray<nb::ro>> borrowed_;
  std::vector<Blob> changed_;
};

/// A copy in a dtype that NumPy has: bfloat16 becomes float32. It needs no GIL.
OwnedTensor copyForNumpy(const Tensor& tensor);
/// Hands over the memory of such a copy.
nb::object toNumpy(OwnedTensor copy);

}  // namespace ptec::python
