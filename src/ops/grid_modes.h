#pragma once

#include "ptec/ops/infer.h"

namespace ptec {

/// Numbered as in PyTorch.
enum class GridFilter : uint8_t { Linear, Nearest, Cubic };
enum class GridPadding : uint8_t { Zeros, Border, Reflection };

/// The options of a grid sampler.
struct GridModes {
  explicit GridModes(const Args& a)
      : filter(static_cast<GridFilter>(oneOfThree(a, "interpolation_mode"))),
        padding(static_cast<GridPadding>(oneOfThree(a, "padding_mode"))),
        alignsCorners(a.flag("align_corners")) {}

  GridFilter filter;
  GridPadding padding;
  bool alignsCorners;

 private:
  static int64_t oneOfThree(const Args& a, std::string_view name) {
    check(a.integer(name) >= 0 && a.integer(name) <= 2, "`{}` must be 0, 1 or 2, not {}", name, a.integer(name));
    return a.integer(name);
  }
};

}  // namespace ptec
