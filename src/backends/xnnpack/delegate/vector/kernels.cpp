#include "backends/xnnpack/delegate/vector/depthwise.h"
#include "backends/xnnpack/delegate/vector/elementwise.h"
#include "backends/xnnpack/delegate/vector/product.h"
#include "backends/xnnpack/delegate/vector/reduction.h"
#include "backends/xnnpack/delegate/vector/winograd.h"

namespace ptec::xnn::run {

const VectorKernels PTEC_KERNELS = {
    .lanes = kLanes,
    .panelWidth = kTileVectors * kLanes,
    .tileRows = kTileRows,
    .multiply = multiply,
    .pack = pack,
    .depthwise = depthwise,
    .activate = activate,
    .clamp = clamp,
    .combine = combine,
    .exponentiate = exponentiate,
    .maxPool = maxPool,
    .averagePool = averagePool,
    .interpolate = interpolate,
    .sumColumns = sumColumns,
    .findPeaks = findPeaks,
    .gather = gather,
    .winograd2 = kWinograd<2>,
    .winograd4 = kWinograd<4>,
};

}  // namespace ptec::xnn::run
