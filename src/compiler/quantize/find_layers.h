#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// Brings the other spellings of a quantized layer to one: a layer whose weight comes straight from `dequantize`.
void findQuantizedLayers(Graph& graph);

}  // namespace ptec
