#include "compose/families.h"

#include "ir/structure.h"

namespace ptec {

void addAllOps(OpTable& table) {
  addKernels(table);
  table.add(structuralOps());
  table.add(attentionOps());
  table.add(castOps());
  table.add(productOps());
  table.add(pythonOps());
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
