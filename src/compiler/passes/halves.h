// Models in float16 or bfloat16: they compute in float32, and their weights stay narrow in the file.
#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Drops the roundings between 16-bit operators, except those that are part of the answer. It tells operators from
/// casts by their locations, so it must come straight after `functionalize`.
void widenHalves(Method& method);
/// Keeps large 16-bit key-value caches in float32. It takes functional methods, and comes before `widenHalves`.
void widenCaches(Model& model);

/// Has a program widen the large constants that folding has widened, or the rows of them that it looks up. The weights
/// of layers are left for the backends.
void keepConstantsNarrow(Method& method);
/// The same for the weights of the layers that no backend has taken.
void keepKernelWeightsNarrow(Method& method);

}  // namespace ptec
