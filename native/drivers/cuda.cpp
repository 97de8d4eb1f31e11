#include "drivers/cuda.h"

#include <algorithm>
#include <array>

namespace ptec::cuda {
namespace {

struct Facts {
  std::string_view title;
  /// Newest first.
  std::vector<const char*> files;
  std::string_view advice;
  /// Gives the name of a status.
  const char* namer;
  std::vector<int> outOfMemory;
};

const Facts& factsOf(Library::Kind kind) {
  static const std::array<Facts, 4> kFacts{{
      {"NVIDIA's driver",
       {"libcuda.so.1"},
       "install it, or convert the model with --backend xnnpack",
       "cuGetErrorName",
       {2}},
      {"NVRTC",
       {"libnvrtc.so.13", "libnvrtc.so.12"},
       "put CUDA's libraries on LD_LIBRARY_PATH; a program that was converted with --cuda-arch runs without it",
       "nvrtcGetErrorString",
       {1}},
      {"cuBLAS",
       {"libcublas.so.13", "libcublas.so.12"},
       "put CUDA's libraries on LD_LIBRARY_PATH",
       "cublasGetStatusName",
       {3}},
      {"cuDNN", {"libcudnn.so.9"}, "put its folder on LD_LIBRARY_PATH", "cudnnGetErrorString", {4003, 4004}},
  }};
  return kFacts[static_cast<int>(kind)];
}

SharedLibrary loadNewest(const Facts& facts) {
  std::string cause;
  for (const char* file : facts.files) {
    SharedLibrary library(file);
    if (library.isLoaded()) return library;
    if (cause.empty()) cause = library.failure();
  }
  fail(Code::Unsupported, "{} is needed, and cannot be loaded ({}); {}", facts.title, cause, facts.advice);
}

}  // namespace

Library::Library(Kind kind) : kind_(kind), library_(loadNewest(factsOf(kind))) {}

void* Library::find(const char* name) const {
  void* function = library_.find(name);
  require(function != nullptr, Code::Unsupported, "{} is too old: it has no {}; upgrade it", factsOf(kind_).title,
          name);
  return function;
}

std::string Library::nameOf(int status) const {
  const char* namer = factsOf(kind_).namer;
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
      std::ranges::count(factsOf(kind_).outOfMemory, status) == 0, Code::Memory,
      "the GPU is out of memory ({} gave {}); free some, or convert with a lower --max-dim or --cuda-precision fp16",
      name, nameOf(status));
  fail(Code::Execution, "{} gave {}", name, nameOf(status));
}

}  // namespace ptec::cuda
