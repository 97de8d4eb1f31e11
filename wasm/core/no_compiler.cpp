#include "requests.h"

namespace ptec {

std::span<const Request> compilerRequests() { return {}; }

}  // namespace ptec
