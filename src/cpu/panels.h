#pragma once

#include "cpu/engine.h"

namespace ptec::cpu {

/// How the columns of a matrix are cut into panels. The last may be narrower, and is padded to whole vectors.
struct Panels {
  size_t count() const { return divideUp(columns, width); }
  size_t left(size_t panel) const { return panel * width; }
  size_t columnsOf(size_t panel) const { return std::min(width, columns - left(panel)); }
  size_t widthOf(size_t panel) const { return roundUp(columnsOf(panel), lanes); }
  size_t paddedColumns() const { return roundUp(columns, lanes); }

  /// Reads a filter that has a row of `rowBytes` for each column, a little at a time so that it is never whole in
  /// memory, and calls `take(first, count, rows)` for runs of panels.
  void read(const FileRange& filter, size_t rowBytes, FunctionRef<void(size_t, size_t, const uint8_t*)> take) const;

  size_t columns, width, lanes;
};

}  // namespace ptec::cpu
