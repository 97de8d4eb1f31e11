// PT2 archives that hold a model compiled to native code, for PyTorch's NativeRT and AOTInductor loader.
#pragma once

#include "compiler/export/pt2/write_pt2.h"
#include "service/convert.h"
#include "service/host.h"

namespace ptec {

/// XNNPACK, and then generated C++ for what that leaves.
std::vector<const Target*> packageTargets();

/// Lowers the one method of `model` in place, has `host` compile it, and writes the archive.
Conversion writePackage(Model& model, Sink& sink, const ConvertOptions& options, const PackageNames& names, Host& host,
                        const Compiler& compiler = {});

/// Packages what PyTorch's own AOTInductor compiled from `model`, and gives the archive's size. `compiled` is the path
/// of an archive from `aoti_compile_and_package`, or of a folder with the files in one.
uint64_t repackage(const Model& model, const std::string& compiled, Sink& sink, const PackageNames& names, Host& host);

/// The compiled library in an archive, after checking its CRC; null if `file` is anything else.
SourcePtr libraryIn(const SourcePtr& file);

}  // namespace ptec
