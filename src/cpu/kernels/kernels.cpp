#include "cpu/kernels/f32/depthwise.h"
#include "cpu/kernels/f32/elementwise.h"
#include "cpu/kernels/f32/narrow_weights.h"
#include "cpu/kernels/f32/reduction.h"
#include "cpu/kernels/f32/transformer.h"
#include "cpu/kernels/f32/winograd.h"
#include "cpu/kernels/pack.h"

namespace ptec::cpu {

const VectorKernels PTEC_KERNELS = {
    .lanes = kLanes,
    .panelWidth = kTileVectors * kLanes,
    .tileRows = kTileRows,
    .multiply = multiply,
    .halves = kNarrow<WeightType::F16>,
    .bfloats = kNarrow<WeightType::BF16>,
    .bytes = kNarrow<WeightType::Int8>,
    .pack = pack,
    .depthwise = depthwise,
    .activate = activateRows,
    .clamp = clamp,
    .combine = combine,
    .exponentiate = exponentiate,
    .scoreKeys = scoreKeys,
    .lengthAbove = lengthAbove,
    .normalizeRows = normalizeRows,
    .rotate = rotate,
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
