#include "ops/kernels/families.h"

namespace ptec {

void addKernels(OpTable& table) {
  table.add(activationKernels());
  table.add(advancedIndexKernels());
  table.add(arithmeticKernels());
  table.add(bagKernels());
  table.add(cachedAttentionKernels());
  table.add(channelNormKernels());
  table.add(complexKernels());
  table.add(convolutionKernels());
  table.add(copyKernels());
  table.add(deformKernels());
  table.add(distanceKernels());
  table.add(extremeKernels());
  table.add(factorizationKernels());
  table.add(factoryKernels());
  table.add(fourierKernels());
  table.add(fusedKernels());
  table.add(gridKernels());
  table.add(histogramKernels());
  table.add(indexKernels());
  table.add(ldlKernels());
  table.add(logicKernels());
  table.add(maskKernels());
  table.add(matmulKernels());
  table.add(movementKernels());
  table.add(nmsKernels());
  table.add(normKernels());
  table.add(padKernels());
  table.add(poolKernels());
  table.add(quantizedKernels());
  table.add(rearrangeKernels());
  table.add(reductionKernels());
  table.add(regionKernels());
  table.add(resampleKernels());
  table.add(resizeKernels());
  table.add(scanKernels());
  table.add(searchKernels());
  table.add(sortKernels());
  table.add(specialKernels());
  table.add(spectralKernels());
  table.add(unaryKernels());
}

const OpTable& kernelOps() {
  static const OpTable kTable = [] {
    OpTable table;
    addKernels(table);
    return table;
  }();
  return kTable;
}

}  // namespace ptec
