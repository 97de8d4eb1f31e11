#include "drivers/shared_library.h"

#include <dlfcn.h>

namespace ptec {

SharedLibrary::SharedLibrary(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) failure_ = dlerror();
}

void* SharedLibrary::find(const char* name) const { return dlsym(handle_, name); }

}  // namespace ptec
