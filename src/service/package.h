// PT2 archives that hold a model compiled to native code, for PyTorch's NativeRT and AOTInductor loader.
#pragma once

#include "ptec/compiler/export/pt2/write_pt2.h"
#include "service/requests.h"

namespace ptec {

constexpr std::string_view kPackageBackend = "aot";

struct PackageSettings {
  PackageNames names;
  Compiler compiler;
  /// What PyTorch's own AOTInductor compiled from the model: an archive from `aoti_compile_and_package`, or a folder
  /// with the files in one. With it nothing is compiled here.
  std::optional<std::string> compiledPath;
};

/// A front end that has a `Host` offers this beside the listed backends. Its rows point into `settings`.
BackendDefinition packageDefinition(PackageSettings& settings);

/// Makes `request` write an archive instead of a .pte, after refusing the options that do not fit one.
void writeAsPackage(ConvertRequest& request, const PackageSettings& settings, Host& host);

/// The compiled library in an archive, after checking its CRC; null if `file` is anything else.
SourcePtr libraryIn(const SourcePtr& file);

}  // namespace ptec
