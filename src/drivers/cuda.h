// Calls into NVIDIA's libraries. These are defined only if `kHasDrivers`.
#pragma once

#include "drivers/shared_library.h"
#include "ptec/support/error.h"

namespace ptec::cuda {

/// An object of a library, or device memory. It is freed with its last copy.
using Handle = std::shared_ptr<void>;

class Library {
 public:
  enum class Kind : uint8_t { Driver, Nvrtc, Cublas, Cudnn };

  /// If the library cannot be loaded, the error says what to install.
  explicit Library(Kind kind);

  /// Calls a function, whose C types the arguments must have, and gives its status.
  template <class... T>
  int attempt(const char* name, T... arguments) const {
    return reinterpret_cast<int (*)(T...)>(find(name))(arguments...);
  }
  /// The same, but throws unless it succeeds.
  template <class... T>
  void call(const char* name, T... arguments) const {
    check(name, attempt(name, arguments...));
  }
  void check(const char* name, int status) const;

  void* find(const char* name) const;

 private:
  std::string nameOf(int status) const;

  Kind kind_;
  SharedLibrary library_;
};

}  // namespace ptec::cuda
