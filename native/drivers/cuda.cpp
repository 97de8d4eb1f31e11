#include "drivers/cuda.h"

#include <algorithm>
#include <array>

namespace ptec::cuda {
namespace {

struct LibraryInfo {
  std::string_view title;
  /// Newest first.
  std::vector<const char*> files;
  std::string_view advice;
  /// The function that gives the name of a status.
  const char* namer;
  /// The statuses that mean that memory ran out.
  std::vector<int> outOfMemory;
};

const LibraryInfo& infoOf(Library::Kind kind) {
  static const std::array<LibraryInfo, 4> kLibraries{{
      {.title = "NVIDIA's driver",
       .files = {"libcuda.so.1"},
       .advice = "install it, or convert the model with --backend xnnpack",
       .namer = "cuGetErrorName",
       .outOfMemory = {2}},
      {.title = "NVRTC",
       .files = {"libnvrtc.so.13", "libnvrtc.so.12"},
       .advice =
           "put CUDA's libraries on LD_LIBRARY_PATH; a program that was converted with --cuda-arch runs without it",
       .namer = "nvrtcGetErrorString",
       .outOfMemory = {1}},
      {.title = "cuBLAS",
       .files = {"libcublas.so.13", "libcublas.so.12"},
       .advice = "put CUDA's libraries on LD_LIBRARY_PATH",
       .namer = "cublasGetStatusName",
       .outOfMemory = {3}},
      {.title = "cuDNN",
       .files = {"libcudnn.so.9"},
       .advice = "put its folder on LD_LIBRARY_PATH",
       .namer = "cudnnGetErrorString",
       .outOfMemory = {4003, 4004}},
  }};
  return kLibraries[static_cast<int>(kind)];
}

SharedLibrary loadNewest(const LibraryInfo& info) {
  std::string cause;
  for (const char* file : info.files) {
    SharedLibrary library(file);
    if (library.isLoaded()) return library;
    if (cause.empty()) cause = library.failure();
  }
  fail(Code::Unsupported, "{} is needed, and cannot be loaded ({}); {}", info.title, cause, info.advice);
}

}  // namespace

Library::Library(Kind kind) : kind_(kind), library_(loadNewest(infoOf(kind))) {}

void* Library::find(const char* name) const {
  void* function = library_.find(name);
  require(function != nullptr, Code::Unsupported, "{} is too old: it has no {}; upgrade it", infoOf(kind_).title, name);
  return function;
}

std::string Library::nameOf(int status) const {
  const char* namer = infoOf(kind_).namer;
  const char* name = nullptr;
  if (kind_ == Kind::Driver) {
    attempt(namer, status, &name);
  } else {
    name = reinterpret_cast<const char* (*)(int)>(find(namer))(status);
  }
  return name ? name : format("status {}", status);
}

void Library::check(const char* name, int status) const {
  if (status == 0) return;
  require(
      std::ranges::count(infoOf(kind_).outOfMemory, status) == 0, Code::Memory,
      "the GPU is out of memory ({} gave {}); free some, or convert with a lower --max-dim or --cuda-precision fp16",
      name, nameOf(status));
  fail(Code::Execution, "{} gave {}", name, nameOf(status));
}

}  // namespace ptec::cuda
