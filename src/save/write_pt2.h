#pragma once

#include "ir/method.h"

namespace ptec {

/// Saves a method at any stage as an archive that `torch.export.load` opens, and gives the archive's size.
/// The graph is written functionalized, with each delegate's subgraph in place of its call.
uint64_t writePt2(const Method& method, Sink& sink);

}  // namespace ptec
