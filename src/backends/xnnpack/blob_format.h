// What the target and the delegate must agree on about an XnnpackBackend blob, beyond its schema.
#pragma once

#include <cstdint>

namespace ptec::xnn {

/// A tensor's number in the blob.
using Id = uint32_t;
constexpr Id kNoId = 0xFFFFFFFF;

/// The most inputs and outputs that ExecuTorch allows a blob.
constexpr uint32_t kMaxArguments = 4096;

/// The header before the FlatBuffer has four zero bytes, "XH00", this length, the FlatBuffer's offset and size, and the
/// constants' offset and size.
constexpr uint16_t kHeaderLength = 30;

// A tensor's flags.
constexpr uint32_t kInputFlag = 1;
constexpr uint32_t kOutputFlag = 2;

// A node's flags, which are XNNPACK's own.
constexpr uint32_t kTransposeWeights = 0x01;
constexpr uint32_t kAlignStarts = 0x04;
constexpr uint32_t kAlignCorners = 0x08;
constexpr uint32_t kKeepDims = 0x40;

}  // namespace ptec::xnn
