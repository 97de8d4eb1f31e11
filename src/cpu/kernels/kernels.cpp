#include "cpu/kernels/depthwise.h"
#include "cpu/kernels/elementwise.h"
#include "cpu/kernels/product.h"
#include "cpu/kernels/reduction.h"
#include "cpu/kernels/winograd.h"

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
