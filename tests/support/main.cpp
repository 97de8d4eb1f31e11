#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <random>

#include "system.h"
#include "testing.h"

namespace ptec {

std::string repositoryPath(std::string_view relative) { return format("{}/{}", PTEC_ROOT, relative); }

std::string newTemporaryFolder() {
  std::string path =
      format("{}/ptec tést 名-{}", utf8Of(std::filesystem::temp_directory_path()), std::random_device()());
  REQUIRE(std::filesystem::create_directory(systemPath(path)));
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
