// Composite operators: each is written in terms of simpler ones, down to the kernels that the stock runtime has.
#pragma once

#include "ptec/compiler/decompose/all_ops.h"

namespace ptec {

std::span<const OpDef> activationOps();
std::span<const OpDef> arithmeticOps();
std::span<const OpDef> attentionOps();
std::span<const OpDef> backwardOps();
std::span<const OpDef> bagOps();
std::span<const OpDef> castOps();
std::span<const OpDef> complexFunctionOps();
std::span<const OpDef> complexOps();
std::span<const OpDef> contractionOps();
std::span<const OpDef> convolutionOps();
std::span<const OpDef> dataSizeOps();
std::span<const OpDef> deformOps();
std::span<const OpDef> distanceOps();
std::span<const OpDef> factoryOps();
std::span<const OpDef> fakeQuantizeOps();
std::span<const OpDef> fourierFormOps();
std::span<const OpDef> fourierOps();
std::span<const OpDef> gridOps();
std::span<const OpDef> histogramOps();
std::span<const OpDef> indexOps();
std::span<const OpDef> logicOps();
std::span<const OpDef> lossOps();
std::span<const OpDef> matrixOps();
std::span<const OpDef> nmsOps();
std::span<const OpDef> normOps();
std::span<const OpDef> packedOps();
std::span<const OpDef> padOps();
std::span<const OpDef> patchOps();
std::span<const OpDef> poolOps();
std::span<const OpDef> productOps();
std::span<const OpDef> pythonOps();
std::span<const OpDef> randomOps();
std::span<const OpDef> quantizedOps();
std::span<const OpDef> recurrentOps();
std::span<const OpDef> reductionOps();
std::span<const OpDef> regionOps();
std::span<const OpDef> resampleOps();
std::span<const OpDef> resizeOps();
std::span<const OpDef> scanOps();
std::span<const OpDef> segmentOps();
std::span<const OpDef> shapeOps();
std::span<const OpDef> signalOps();
std::span<const OpDef> solveOps();
std::span<const OpDef> sortOps();
std::span<const OpDef> specialOps();
std::span<const OpDef> spectralOps();
std::span<const OpDef> torchaoOps();
std::span<const OpDef> transformerOps();
std::span<const OpDef> viewOps();

}  // namespace ptec
