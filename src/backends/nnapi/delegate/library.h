// Calls into Android's libneuralnetworks.so.
#pragma once

#include <span>

#include "drivers/shared_library.h"
#include "ptec/support/error.h"

namespace ptec::nnapi {

/// These two have the layouts of Android's structs.
struct OperandType {
  int32_t code;
  uint32_t rank;
  const uint32_t* dims;
  float scale;
  int32_t zeroPoint;
};
struct ChannelScales {
  uint32_t dim, count;
  const float* scales;
};

/// A model, compilation, execution or event. It must not outlive its library.
using Handle = std::unique_ptr<void, void (*)(void*)>;

class Library {
 public:
  Library();

  /// Calls `ANeuralNetworks<name>`, and throws unless it succeeds. The arguments must have its C types.
  template <class... T>
  void call(const char* name, T... arguments) const {
    check(name, reinterpret_cast<int (*)(T...)>(find(name))(arguments...));
  }

  /// The same, for a function that gives an object in its last argument, which `ANeuralNetworks<free>` frees.
  template <class... T>
  Handle make(const char* name, const char* free, T... arguments) const {
    auto* deleter = reinterpret_cast<void (*)(void*)>(find(free));
    void* object = nullptr;
    call(name, arguments..., &object);
    return {object, deleter};
  }

 private:
  void* find(const char* name) const;
  static void check(const char* name, int status);

  SharedLibrary library_;
};

}  // namespace ptec::nnapi
