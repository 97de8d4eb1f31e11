// What several targets ask about a node.
#pragma once

#include "compiler/ir/quantized.h"
#include "ptec/compiler/partition/target.h"
#include "ptec/ops/infer.h"

namespace ptec {

/// `reason` unless `holds`.
inline Refusal unless(bool holds, const char* reason) { return holds ? "" : reason; }

/// Ignores a `size` argument, which may vary: the result's type gives that shape.
Refusal refusesVaryingArguments(const Node& node);
Refusal refusesCropping(const Node& pad);
Refusal refusesWideGrids(const Node& node);
/// For a quantized layer with an input grid and an output grid.
Refusal refusesIntegerScales(const Node& layer);

std::vector<float> floatsOf(const Value* constant);
/// Whether rounding `value` to int8 with the steps of `grid` keeps it within that grid's bounds.
bool needsNoClamp(const Value* value, const QuantizationGrid& grid);
/// Whether `node` may be fused into the producer of its first argument.
bool ownsInput(const Node& node);
/// Constants count as the smallest, since they can be rearranged for free.
const Value* largestOf(const Values& parts);

/// How far a 2-D pool's last window reaches past the input's end, along each of the two dims.
Shape overhang(const Node& node, const PoolWindow& window);
/// What a `constant_pad_nd` adds before and after each dim of `order`.
std::pair<Dims, Dims> paddingOf(const Node& pad, const Dims& order);
/// How many times broadcasting repeats along each dim of `to`.
Shape repeatsOf(const Shape& from, Shape to);

}  // namespace ptec
