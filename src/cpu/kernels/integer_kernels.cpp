#include "cpu/kernels/integer/conversions.h"
#include "cpu/kernels/integer/nibbles.h"
#include "cpu/kernels/integer/winograd.h"
#include "cpu/kernels/pack.h"

#ifdef __ARM_FEATURE_MATMUL_INT8
#include "cpu/kernels/integer/matrix_extension.h"
#endif

namespace ptec::cpu {

extern const IntegerKernels PTEC_KERNELS = {
    .lanes = kLanes,
    .panelWidth = kTileVectors * kLanes,
    .tileRows = kIntegerRows,
    .shorts = kShortProducts,
    .multiplyShortRowUnpacked = multiplyShortRowUnpacked,
#if defined(__SSE2__) || defined(__wasm__)
    .shortsBeatFloats = true,
#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)
    .bytes = kMatrixProducts,
#elif defined(PTEC_BYTE_DOTS)
    .bytes = kByteProducts,
#endif
    .bytesSaturate = kBytesSaturate,
    .nibbles = kNibbleProducts,
    .arrangeNibbles = arrangeNibbles,
#ifdef PTEC_BYTE_DOTS
    .multiplyExcess = multiplyExcess,
#endif
    .pack = pack,
    .winograd = {transformStepFilter<>, transformStepInput, multiplyWideShorts, transformSums},
    .findRange = findRange,
    .quantize = quantize,
    .quantizeToShorts = quantizeToShorts,
    .widenSteps = widenSteps,
    .dequantize = dequantize,
    .storeFloats = storeFloats,
    .storeSteps = storeSteps,
    .addSteps = addSteps,
};

}  // namespace ptec::cpu
