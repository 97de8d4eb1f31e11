#include "compiler/decompose/families.h"

#include "compiler/ir/structure.h"

namespace ptec {

void addAllOps(OpTable& table) {
  addKernels(table);
  table.add(structuralOps());
  table.add(activationOps());
  table.add(arithmeticOps());
  table.add(attentionOps());
  table.add(backwardOps());
  table.add(bagOps());
  table.add(castOps());
  table.add(complexFunctionOps());
  table.add(complexOps());
  table.add(contractionOps());
  table.add(convolutionOps());
  table.add(dataSizeOps());
  table.add(deformOps());
  table.add(distanceOps());
  table.add(factoryOps());
  table.add(fakeQuantizeOps());
  table.add(fourierFormOps());
  table.add(fourierOps());
  table.add(gridOps());
  table.add(histogramOps());
  table.add(indexOps());
  table.add(logicOps());
  table.add(lossOps());
  table.add(matrixOps());
  table.add(nmsOps());
  table.add(normOps());
  table.add(packedOps());
  table.add(padOps());
  table.add(patchOps());
  table.add(poolOps());
  table.add(productOps());
  table.add(pythonOps());
  table.add(randomOps());
  table.add(quantizedOps());
  table.add(recurrentOps());
  table.add(reductionOps());
  table.add(regionOps());
  table.add(resampleOps());
  table.add(resizeOps());
  table.add(scanOps());
  table.add(segmentOps());
  table.add(shapeOps());
  table.add(signalOps());
  table.add(solveOps());
  table.add(sortOps());
  table.add(specialOps());
  table.add(spectralOps());
  table.add(torchaoOps());
  table.add(transformerOps());
  table.add(viewOps());
}

const OpTable& allOps() {
  static const OpTable kTable = [] {
    OpTable table;
    addAllOps(table);
    return table;
  }();
  return kTable;
}

}  // namespace ptec
