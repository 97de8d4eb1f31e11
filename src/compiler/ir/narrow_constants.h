// The narrow forms in which a file holds weights.
#pragma once

#include "ptec/compiler/ir/constant.h"

namespace ptec {

/// An int8 matrix of 4-bit steps, two to a byte: each plus 8, the first in the low half. The rows have an even length.
ConstantPtr packInPairs(const ConstantPtr& steps);
/// An int8 matrix in the layout of ops/packed_steps.h.
ConstantPtr packInPanels(const ConstantPtr& steps, int64_t bits);

/// Whether `dtype` holds every element of a float32 constant exactly.
bool isExactIn(const Constant& constant, DType dtype);
/// Whether a layer's weight came from 16-bit floats, and can be stored as float16. That rounds the bfloat16s below
/// 2^-17, so each output and input channel must have a weight beside which this is lost.
bool suitsFloat16(const Constant& weight);

/// Why the integer kernels cannot take a linear layer with these groups of weights; empty if they can.
std::string refusesGroups(const Constant& scales, int64_t groupSize, int64_t bits);

}  // namespace ptec
