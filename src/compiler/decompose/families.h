// Composite operators: each is written in terms of simpler ones, down to the kernels that the stock runtime has.
#pragma once

#include "compiler/ir/builder.h"
#include "ops/infer.h"

namespace ptec {

/// Every operator that ptec knows.
const OpTable& allOps();
/// Fills a table of your own, to which you can then add rows.
void addAllOps(OpTable& table);

std::span<const OpDef> activationOps();
std::span<const OpDef> arithmeticOps();
std::span<const OpDef> attentionOps();
std::span<const OpDef> bagOps();
std::span<const OpDef> castOps();
std::span<const OpDef> complexOps();
std::span<const OpDef> contractionOps();
std::span<const OpDef> convolutionOps();
std::span<const OpDef> distanceOps();
std::span<const OpDef> factoryOps();
std::span<const OpDef> fourierOps();
std::span<const OpDef> gridOps();
std::span<const OpDef> indexOps();
std::span<const OpDef> logicOps();
std::span<const OpDef> lossOps();
std::span<const OpDef> matrixOps();
std::span<const OpDef> normOps();
std::span<const OpDef> padOps();
std::span<const OpDef> patchOps();
std::span<const OpDef> poolOps();
std::span<const OpDef> productOps();
std::span<const OpDef> pythonOps();
std::span<const OpDef> randomOps();
std::span<const OpDef> quantizedOps();
std::span<const OpDef> recurrentOps();
std::span<const OpDef> reductionOps();
std::span<const OpDef> resizeOps();
std::span<const OpDef> scanOps();
std::span<const OpDef> shapeOps();
std::span<const OpDef> signalOps();
std::span<const OpDef> solveOps();
std::span<const OpDef> sortOps();
std::span<const OpDef> specialOps();
std::span<const OpDef> transformerOps();
std::span<const OpDef> viewOps();

/// Refuses a use of an operator that ptec cannot convert.
template <class... T>
void supportOnly(bool holds, fmt::format_string<T...> pattern, T&&... arguments) {
  require(holds, Code::Unsupported, pattern, std::forward<T>(arguments)...);
}

/// A decomposition that gives its first argument.
inline Vals identity(Call& c) { return c.input(); }

}  // namespace ptec
