#include "drivers/nvrtc.h"

#include <cstdlib>
#include <optional>

#include "drivers/cuda.h"
#include "ptec/files.h"
#include "support/hash.h"
#include "system.h"

namespace ptec::cuda {
namespace {

/// Empty if there is none.
std::string cacheFolder() {
  if (const char* folder = std::getenv("PTEC_CUDA_CACHE")) return folder;
  if (const char* folder = std::getenv("XDG_CACHE_HOME")) return format("{}/ptec/cuda", folder);
  const char* home = std::getenv("HOME");
  return home ? format("{}/.cache/ptec/cuda", home) : "";
}

/// An entry starts with the hash of the rest, so that a damaged one counts as missing.
std::optional<std::string> readEntry(const std::string& path) {
  Blob contents;
  try {
    contents = openFile(path)->readAll();
  } catch (const Error&) {
    return std::nullopt;
  }
  std::string binary(contents.text().substr(std::min(kContentKeyLength, contents.size())));
  return contents.text().starts_with(contentKey(bytesOf(binary))) ? std::optional(binary) : std::nullopt;
}

/// A cache that cannot be written only costs time, so failures pass in silence.
void writeEntry(const std::string& path, const std::string& binary) {
  std::filesystem::path folder = systemPath(path).parent_path();
  std::error_code ignored;
  if (std::filesystem::create_directories(folder, ignored))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, ignored);
  try {
    std::unique_ptr<OutputFile> file = createFile(path);
    file->write(0, bytesOf(contentKey(bytesOf(binary)) + binary));
    file->commit();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  Library nvrtc(Library::Kind::Nvrtc);
  void* program = nullptr;
  nvrtc.call("nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  Handle owner(program, [&](void* each) { nvrtc.attempt("nvrtcDestroyProgram", &each); });
  auto fetch = [&](const char* sizeFunction, const char* function) {
    size_t size = 0;
    nvrtc.call(sizeFunction, program, &size);
    std::string text(size, '\0');
    nvrtc.call(function, program, text.data());
    return text;
  };

  std::string target = format("--gpu-architecture=sm_{}", architecture);
  std::array<const char*, 3> options{target.c_str(), "--std=c++17", "--disable-warnings"};
  if (nvrtc.attempt("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()) != 0) {
    Error error(Code::Unsupported, format("NVRTC cannot compile the kernels for sm_{}", architecture));
    std::string log = fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
    error.notes.emplace_back(trim(log.c_str()));
    throw error;
  }
  return fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN");
}

std::string compileOnce(const std::string& source, int architecture) {
  std::string folder = cacheFolder();
  if (folder.empty()) return compile(source, architecture);
  int major = 0, minor = 0;
  Library(Library::Kind::Nvrtc).call("nvrtcVersion", &major, &minor);
  std::string path = format("{}/{}-sm_{}-{}.{}", folder, contentKey(bytesOf(source)), architecture, major, minor);
  if (std::optional<std::string> kept = readEntry(path)) return *kept;
  std::string binary = compile(source, architecture);
  writeEntry(path, binary);
  return binary;
}

}  // namespace ptec::cuda
