#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/patterns/uses.h"

namespace ptec::xnn::run {

struct ActivationMatch {
  Activation activation;
  int input;
  /// Whether nothing but the activation reads `input`.
  bool isOnlyReader;
};

/// Recognises the activation that gives `value`. XNNPACK has no node for SiLU or for GELU's tanh approximation, and
/// models spell those out in many ways, so they are recognised by the polynomials around their sigmoid or tanh.
std::optional<ActivationMatch> matchActivation(const Uses& uses, int value);

std::string_view toString(Activation activation);

}  // namespace ptec::xnn::run
