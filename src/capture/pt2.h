#pragma once

#include "capture/dim_limits.h"
#include "capture/pt2_archive.h"
#include "ir/method.h"

namespace ptec {

/// The archive's program as it was exported: composite operators, views and in-place writes included.
Method readPt2(Pt2Archive& archive, const OpTable& ops, std::span<DimLimit> limits = {});

}  // namespace ptec
