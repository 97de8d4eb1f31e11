#pragma once

#include "support/json.h"

namespace ptec {

/// Where a node came from, going by the stack trace and module stack in its `metadata`.
Loc readLocation(Json metadata, std::string_view node, std::string_view op);

}  // namespace ptec
