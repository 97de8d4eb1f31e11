#pragma once

#include "ptec/ops/infer.h"

namespace ptec {

/// The options of torchvision's operators that pool a region of interest into a grid of bins.
struct RegionPool {
  /// Beyond these the model is broken, and torchvision overflows or runs out of memory.
  static constexpr int64_t kMaxCoordinate = 1 << 30, kMaxSamples = 1 << 16;

  explicit RegionPool(const Args& a)
      : bins{a.sym("pooled_height"), a.sym("pooled_width")},
        isPositionSensitive(a.op().name.starts_with("torchvision::ps_")),
        isAligned(!a.has("aligned") || a.flag("aligned")) {}

  /// A region is a row (image, left, top, right, bottom). These give the columns for the rows (0) or the columns (1).
  static int startColumn(int axis) { return 2 - axis; }
  static int endColumn(int axis) { return 4 - axis; }

  /// How many bins there are down and across.
  std::array<Sym, 2> bins;
  /// Whether each bin reads channels of its own.
  bool isPositionSensitive;
  /// For the operators that interpolate: whether a pixel's center lies at half past its index.
  bool isAligned;
};

}  // namespace ptec
