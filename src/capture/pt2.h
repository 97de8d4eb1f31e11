#pragma once

#include "capture/pt2_archive.h"
#include "ir/method.h"

namespace ptec {

/// A maximum for dynamic dims.
struct DimLimit {
  /// A symbol ("s0"), an input's dim ("x:1") or every dynamic dim of an input ("x").
  /// If empty, every input dim that has no maximum.
  std::string name;
  int64_t max = 0;
  /// Set when the name is found, in any of the archives being converted.
  bool matched = false;
};

/// The archive's program as it was exported: composite operators, views and in-place writes included.
Method readPt2(Pt2Archive& archive, const OpTable& ops, std::span<DimLimit> limits = {});

}  // namespace ptec
