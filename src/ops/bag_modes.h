#pragma once

#include <cstdint>

namespace ptec {

/// How an embedding bag pools its rows. Numbered as in PyTorch.
enum BagMode : uint8_t { BagSum, BagMean, BagMax };

}  // namespace ptec
