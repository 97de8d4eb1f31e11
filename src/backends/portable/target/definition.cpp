#include "backends/definition.h"

namespace ptec {

BackendDefinition portableDefinition() {
  return {.name = "portable", .summary = "no delegate: every operator runs on its portable kernel"};
}

}  // namespace ptec
