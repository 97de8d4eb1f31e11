#pragma once

#include "capture/dim_limits.h"
#include "capture/pt2_archive.h"
#include "capture/shared_buffers.h"

namespace ptec {

struct ExportedProgram {
  /// As it was exported: composite operators, views and in-place writes included.
  Method method;
  Placements placements;
};

ExportedProgram readPt2(Pt2Archive& archive, const OpTable& ops, std::span<DimLimit> limits = {});

}  // namespace ptec
