#include "compose/families.h"

#include "ir/structure.h"

namespace ptec {

void addAllOps(OpTable& table) {
  addKernels(table);
  table.add(structuralOps());
  table.add(activationOps());
  table.add(attentionOps());
  table.add(bagOps());
  table.add(castOps());
  table.add(convolutionOps());
  table.add(distanceOps());
  table.add(gridOps());
  table.add(lossOps());
  table.add(normOps());
  table.add(padOps());
  table.add(patchOps());
  table.add(poolOps());
  table.add(productOps());
  table.add(pythonOps());
  table.add(recurrentOps());
  table.add(resizeOps());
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
