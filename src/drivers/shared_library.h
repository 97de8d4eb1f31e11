// The headers in this folder declare what a backend needs from the operating system in order to reach a vendor's
// driver. native/drivers defines them. WebAssembly has no drivers: see wasm/core/no_drivers.cpp.
#pragma once

#include <string>

namespace ptec {

#ifdef __EMSCRIPTEN__
constexpr bool kHasDrivers = false;
#else
constexpr bool kHasDrivers = true;
#endif

/// A library that is loaded by name, so that one binary serves machines with and without it. It is never unloaded,
/// because drivers keep threads of their own.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file);

  bool isLoaded() const { return handle_ != nullptr; }
  /// Why it is not loaded.
  const std::string& failure() const { return failure_; }
  /// Null if the library has no such function.
  void* find(const char* name) const;

 private:
  void* handle_ = nullptr;
  std::string failure_;
};

}  // namespace ptec
