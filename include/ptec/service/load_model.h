// Reading models from files.
#pragma once

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/import/dim_limits.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

struct ModelFile {
  SourcePtr source;
  /// The name of the method that it becomes; empty keeps the file's own. In an archive with several programs it picks
  /// the one of that name, or else renames `forward`.
  std::string method;
  /// Captures a TorchScript file, which the core cannot read itself. Without it such a file is refused.
  std::function<Method(const OpTable&)> capture;
};

/// Reads .pt2 archives or text IR. Any other kind of file is refused by name, with the next step.
Model loadModel(std::span<const ModelFile> files, std::vector<DimLimit> limits = {}, const OpTable& ops = allOps());

/// The inputs that an archive's program for `method`, or else its first one, was exported with; none if it has none.
std::vector<OwnedTensor> exampleInputs(const SourcePtr& source, std::string_view method = {});

/// An input's dim that has no maximum, as --max-dim names it: "x:1". Dims that must be equal are listed once.
std::vector<std::string> unboundedDims(const Method& method);

}  // namespace ptec
