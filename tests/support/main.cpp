#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <cstdlib>
#include <filesystem>

#include "testing.h"

namespace ptec {

std::string repositoryPath(std::string_view relative) { return format("{}/{}", PTEC_ROOT, relative); }

std::string newTemporaryFolder() {
  std::string path = std::filesystem::temp_directory_path() / "ptec tést-XXXXXX";
  REQUIRE(mkdtemp(path.data()) != nullptr);
  return path;
}

doctest::String errorOf(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Error& error) {
    return error.describe().c_str();
  }
  return "no error";
}

}  // namespace ptec
