// Every file of kernels. A new file adds its line here and in families.cpp.
#pragma once

#include "ptec/ops/op.h"

namespace ptec {

std::span<const OpDef> activationKernels();
std::span<const OpDef> advancedIndexKernels();
std::span<const OpDef> arithmeticKernels();
std::span<const OpDef> bagKernels();
std::span<const OpDef> cachedAttentionKernels();
std::span<const OpDef> channelNormKernels();
std::span<const OpDef> complexKernels();
std::span<const OpDef> convolutionKernels();
std::span<const OpDef> copyKernels();
std::span<const OpDef> deformKernels();
std::span<const OpDef> distanceKernels();
std::span<const OpDef> extremeKernels();
std::span<const OpDef> factorizationKernels();
std::span<const OpDef> factoryKernels();
std::span<const OpDef> fourierKernels();
std::span<const OpDef> fusedKernels();
std::span<const OpDef> gridKernels();
std::span<const OpDef> histogramKernels();
std::span<const OpDef> indexKernels();
std::span<const OpDef> ldlKernels();
std::span<const OpDef> logicKernels();
std::span<const OpDef> maskKernels();
std::span<const OpDef> matmulKernels();
std::span<const OpDef> movementKernels();
std::span<const OpDef> nmsKernels();
std::span<const OpDef> normKernels();
std::span<const OpDef> padKernels();
std::span<const OpDef> poolKernels();
std::span<const OpDef> quantizedKernels();
std::span<const OpDef> rearrangeKernels();
std::span<const OpDef> reductionKernels();
std::span<const OpDef> regionKernels();
std::span<const OpDef> resampleKernels();
std::span<const OpDef> resizeKernels();
std::span<const OpDef> scanKernels();
std::span<const OpDef> searchKernels();
std::span<const OpDef> sortKernels();
std::span<const OpDef> specialKernels();
std::span<const OpDef> spectralKernels();
std::span<const OpDef> unaryKernels();

}  // namespace ptec
