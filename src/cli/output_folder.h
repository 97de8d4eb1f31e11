// The folder that --output-dir names.
#pragma once

#include "ptec/support/tensor.h"
#include "service/host.h"

namespace ptec {

/// Writes output I of call K as ROOT/call_K/output_I.npy, and removes every other file of that form, so that no
/// earlier run's answer passes for one of this run's. If a file cannot be written, all the old ones stay.
void saveOutputs(Host& host, const std::string& root, const std::vector<std::vector<OwnedTensor>>& calls);

}  // namespace ptec
