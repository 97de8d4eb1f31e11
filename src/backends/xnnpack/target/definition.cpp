#include "backends/definition.h"

#include "backends/xnnpack/target/target.h"

namespace ptec {

BackendDefinition xnnpackDefinition() {
  return {.name = "xnnpack", .summary = "fast kernels for any CPU", .fixedTargets = {&xnnpackTarget()}};
}

}  // namespace ptec
