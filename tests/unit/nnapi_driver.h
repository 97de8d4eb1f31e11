#pragma once

#include "../nnapi_host/controls.h"

namespace ptec {

/// Loads the host driver, after which the delegate finds it by name, and gives its controls their defaults.
host::Controls& resetNnapiDriver();

}  // namespace ptec
