#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Saves a method at any stage as an archive that `torch.export.load` opens, and gives the archive's size.
/// The graph is written functionalized, with each delegate's subgraph in place of its call.
uint64_t writePt2(const Method& method, Sink& sink);

struct PackageNames {
  /// Refuses names that could not be those of files.
  void check() const;
  std::string ofDelegate() const { return format("{}-{}", model, backend); }

  std::string model = "model", backend = "aoti";
};

struct PackagedFile {
  std::string name;
  std::vector<Bytes> parts;
};

/// The same, with a second program beside it that is one call to what AOTInductor's runner finds among `files`.
uint64_t writeDelegatePt2(const Method& method, const PackageNames& names, std::span<const PackagedFile> files,
                          Sink& sink);

/// PyTorch's tree specifications of the tensors that a caller gives, and gets.
std::pair<std::string, std::string> callNesting(const Method& method);

}  // namespace ptec
