#pragma once

#include <map>

#include "ptec/compiler/ir/method.h"
#include "ptec/compiler/partition/target.h"

namespace ptec {

struct NnapiOptions {
  static constexpr int kMaxFeatureLevel = 8;

  /// What the device must have. Level 3 is Android 10's.
  int featureLevel = 3;
  std::string preference = "sustained-speed";
  /// Lets a driver compute float32 with the range and precision of float16.
  bool relaxesFloat32 = false;
  /// Whether NNAPI gets an image as NHWC or NCHW, by the name of its value. The empty name stands for all the others.
  std::map<std::string, bool> isNhwc;
  /// What the user expects of some outputs. 0 stands for any size.
  std::map<std::string, Dims> outputShapes;
};

std::unique_ptr<Target> nnapiTarget(NnapiOptions options = {});

/// Refuses options that do not fit the inputs and outputs of `model`.
void checkPorts(const Model& model, const NnapiOptions& options);

}  // namespace ptec
