// Formulas from formulas. None of these writes a kernel unless inlining would cost too much.
#pragma once

#include "compiler/codegen/body.h"
#include "compiler/codegen/fuser.h"

namespace ptec::codegen {

/// Reads `x` at `source(index)`.
Formula* reindexed(Fuser& f, Formula* x, Shape shape, std::function<Index(Body&, Index)> source);
Formula* reshaped(Fuser& f, Formula* x, const Shape& shape);
Formula* permuted(Fuser& f, Formula* x, const Dims& order);
Formula* broadcast(Fuser& f, Formula* x, const Shape& shape);

Formula* converted(Fuser& f, Formula* x, DType dtype);
/// Computes `pattern`, as `fillIn` reads it, on operands that are broadcast together and converted to `dtype`.
Formula* apply(Fuser& f, std::string_view pattern, DType dtype, const Formulas& operands,
               std::optional<DType> result = {});
/// Folds the last dim, and leaves it with size 1.
Formula* rowReduction(Fuser& f, Fold kind, Formula* x);

/// `position`, moved to the nearest in a dim of `size`, and the condition that it was there already.
Sym clamped(const Sym& position, const Sym& size);
Text isInside(const Sym& position, const Sym& size);

}  // namespace ptec::codegen
