#include "cpu/kernels/f32/depthwise.h"
#include "cpu/kernels/f32/elementwise.h"
#include "cpu/kernels/f32/product.h"
#include "cpu/kernels/f32/reduction.h"
#include "cpu/kernels/f32/winograd.h"

namespace ptec::cpu {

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

}  // namespace ptec::cpu
