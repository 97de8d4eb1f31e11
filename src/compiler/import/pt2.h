#pragma once

#include "compiler/import/pt2_archive.h"
#include "compiler/import/shared_buffers.h"
#include "ptec/compiler/import/dim_limits.h"

namespace ptec {

struct ExportedProgram {
  /// As it was exported: composite operators, views and in-place writes included.
  Method method;
  Placements placements;
};

ExportedProgram readPt2(Pt2Archive& archive, const OpTable& ops, std::span<DimLimit> limits = {});

}  // namespace ptec
