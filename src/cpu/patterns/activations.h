#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/patterns/uses.h"

namespace ptec::cpu {

struct ActivationMatch {
  Activation activation;
  TensorId input;
  /// Whether nothing but the activation reads `input`.
  bool isOnlyReader;
};

/// Recognises the activation that gives `id`. XNNPACK has no operation for SiLU or for GELU's tanh approximation, and
/// models spell those out in many ways, so they are recognised by the polynomials around their sigmoid or tanh.
std::optional<ActivationMatch> matchActivation(const Uses& uses, TensorId id);

std::string_view toString(Activation activation);

}  // namespace ptec::cpu
