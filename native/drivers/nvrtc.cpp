#include "drivers/nvrtc.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "drivers/cuda.h"
#include "support/hash.h"

namespace ptec::cuda {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Empty if there is none.
std::string cacheFolder() {
  if (const char* folder = std::getenv("PTEC_CUDA_CACHE")) return folder;
  if (const char* folder = std::getenv("XDG_CACHE_HOME")) return format("{}/ptec/cuda", folder);
  const char* home = std::getenv("HOME");
  return home ? format("{}/.cache/ptec/cuda", home) : "";
}

/// An entry starts with the hash of the rest, so that a damaged one counts as missing.
std::optional<std::string> readEntry(const std::string& path) {
  File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) return std::nullopt;
  std::string contents;
  std::array<char, 1 << 14> chunk;
  while (size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) contents.append(chunk.data(), count);
  std::string binary = contents.substr(std::min(kContentKeyLength, contents.size()));
  return contents.starts_with(contentKey(bytesOf(binary))) ? std::optional(binary) : std::nullopt;
}

/// A cache that cannot be written only costs time, so failures pass in silence.
void writeEntry(const std::string& path, const std::string& binary) {
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1))
    mkdir(path.substr(0, slash).c_str(), 0700);
  std::string contents = contentKey(bytesOf(binary)) + binary;
  std::string temporary = path + ".XXXXXX";
  int file = mkstemp(temporary.data());
  if (file < 0) return;
  bool isWhole = write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) != 0 || !isWhole || std::rename(temporary.c_str(), path.c_str()) != 0) unlink(temporary.c_str());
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
