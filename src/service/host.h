// Everything that the portable command line needs from the outside.
#pragma once

#include <map>
#include <optional>

#include "ptec/support/output_file.h"
#include "service/tokenizer.h"

namespace ptec {

struct Recording;

struct Compiler {
  /// Empty for `$CXX`, or else `c++`.
  std::string program;
  /// They come after ptec's own, and so override those.
  std::vector<std::string> flags;
};

/// Failures are `Code::Io` errors that name the path.
class Host {
 public:
  enum class Entry : uint8_t { Missing, File, Folder };

  virtual ~Host() = default;

  virtual SourcePtr open(const std::string& path) = 0;
  virtual std::unique_ptr<OutputFile> create(const std::string& path) = 0;
  virtual Entry entryAt(const std::string& path) = 0;
  /// Equal for all paths to one file, whether it exists or is still to be made. Empty for a device or a folder, which
  /// writing does not replace.
  virtual std::string identityOf(const std::string& path) = 0;
  /// The names in a folder, in any order.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// Makes its parents too. It may exist already.
  virtual void makeFolder(const std::string& path) = 0;
  /// Files and empty folders, in order.
  virtual void remove(std::span<const std::string> paths) = 0;

  virtual void writeOutput(std::string_view text) = 0;
  virtual void writeError(std::string_view text) = 0;

  /// A clock that never goes back, with an arbitrary start.
  virtual double seconds() = 0;
  virtual int coreCount() = 0;
  /// The most bytes that the process has held, where the host can tell.
  virtual std::optional<uint64_t> peakMemory() { return std::nullopt; }

  /// Runs a TorchScript file on each example, and adds what LibTorch did. False if the host has no way to.
  virtual bool recordTorchScript(const Source& /*file*/, std::string_view /*method*/,
                                 std::span<const std::vector<OwnedTensor>> /*examples*/,
                                 std::vector<Recording>& /*recordings*/) {
    return false;
  }

  /// Takes a program's `textFiles`. Null if the host has no tokenizer library.
  virtual std::unique_ptr<Tokenizer> loadTokenizer(const std::map<std::string, Blob>& /*files*/) { return nullptr; }

  /// Builds a shared library from generated kernels, the runtime and AOTInductor's interface.
  virtual Blob compileLibrary(std::string_view /*source*/, const Compiler& /*compiler*/) {
    fail(Code::Unsupported, "--backend aot runs a C++ compiler, which needs ptec's command line on Linux");
  }
  /// Loads a shared library for good, and gives the address of one of its symbols.
  virtual void* loadLibrary(Bytes /*library*/, const char* /*symbol*/) {
    fail(Code::Unsupported, "the archive holds native code, which needs ptec's command line on Linux");
  }
};

}  // namespace ptec
