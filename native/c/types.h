// Tensors and signatures as C has them.
#pragma once

#include "boundary.h"
#include "ptec/session/session.h"

namespace ptec::c {

Tensor fromC(const ptec_tensor& tensor);
ptec_tensor toC(const Tensor& tensor);

/// A session's methods. Their names point into the session.
class MethodTable {
 public:
  explicit MethodTable(const Session& session);
  MethodTable(const MethodTable&) = delete;

  std::span<const ptec_method> methods() const { return methods_; }

 private:
  const ptec_port* add(const std::vector<Port>& ports);

  std::vector<std::vector<ptec_port>> ports_;
  std::vector<ptec_method> methods_;
};

}  // namespace ptec::c
