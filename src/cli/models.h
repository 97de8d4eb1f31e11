// What the commands that read models share.
#pragma once

#include "cli/command.h"
#include "compiler/passes/passes.h"
#include "service/load_model.h"

namespace ptec {

constexpr Option kMaxDimOption{"--max-dim", "[NAME=]N",
                               "the maximum of a dynamic dim (INPUT:DIM), or of all that have none", true};
constexpr Option kExampleOption{"--input", "FILE", "for TorchScript: an example .npy for each input, in order", true};
constexpr Option kMoreExamplesOption{
    "--call", "DIR", "for TorchScript: an example of other sizes; dims with three sizes become dynamic", true};
constexpr Option kDumpOption{"--print-after", "PASS", "print the IR after this pass, or after `all`", true};
constexpr Option kTimingOption{"--time-passes", "", "print how long each pass takes"};

/// Opens "PATH" or "METHOD=PATH". A TorchScript file will be captured on the examples that --input and --call give.
ModelFile openModel(const std::string& operand, const Arguments& arguments, Host& host);
/// Honours --max-dim.
Model loadModel(std::span<const ModelFile> files, const Arguments& arguments);

/// Honours --print-after and --time-passes, which write to standard error.
PassManager passManagerFor(const Arguments& arguments, Host& host);

}  // namespace ptec
