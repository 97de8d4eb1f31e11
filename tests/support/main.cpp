#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "testing.h"

namespace ptec {

std::string repositoryPath(std::string_view relative) { return format("{}/{}", PTEC_ROOT, relative); }

doctest::String errorOf(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Error& error) {
    return error.describe().c_str();
  }
  return "no error";
}

}  // namespace ptec
