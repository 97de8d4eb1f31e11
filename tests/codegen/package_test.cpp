#include <filesystem>
#include <fstream>

#include "cli/command_line.h"
#include "plugin_host.h"
#include "support/zip.h"
#include "testing.h"

namespace ptec {
namespace {

using doctest::Contains;

/// The command line, in a folder of its own.
class Shell : public PluginHost {
 public:
  Shell() = default;
  Shell(const Shell&) = delete;
  ~Shell() override { std::filesystem::remove_all(folder_); }

  void writeOutput(std::string_view text) override { said_ += text; }
  void writeError(std::string_view text) override { said_ += text; }

  std::string pathOf(std::string_view name) const { return format("{}/{}", folder_, name); }
  doctest::String run(const std::vector<std::string>& words, int status) {
    said_.clear();
    CHECK_MESSAGE(runCommandLine(words, *this) == status, said_);
    return said_.c_str();
  }
  doctest::String package(std::vector<std::string> words, int status) {
    words.insert(words.begin(), {"convert", model, "-o", archive, "--backend", "aot"});
    return run(words, status);
  }

 private:
  std::string folder_ = newTemporaryFolder();
  std::string said_;

 public:
  const std::string model = repositoryPath("examples/digits/model.pt2");
  const std::string archive = pathOf("package.pt2");
};

TEST_CASE("a package runs only with --allow-native-code") {
  Shell shell;
  shell.package({}, 0);
  CHECK(shell.run({"run", shell.archive, "--call", repositoryPath("examples/digits/call_0")}, 1) ==
        Contains("add --allow-native-code"));
  CHECK(shell.run({"verify", shell.model, shell.archive, "--allow-native-code"}, 0) == Contains("ok"));
}

TEST_CASE("a missing or failing compiler is reported with its output, and the old package is kept") {
  Shell shell;
  std::ofstream(shell.archive) << "old";
  CHECK(shell.package({"--aot-compiler", shell.pathOf("none")}, 1) == Contains("cannot start the C++ compiler"));
  CHECK(shell.package({"--aot-flag", "-includeabsent.h"}, 1) == Contains("absent.h"));
  CHECK(shell.package({"--aot-compiler", "true"}, 1) == Contains("wrote no library"));
  CHECK(shell.open(shell.archive)->readAll().text() == "old");
}

TEST_CASE("compiled files are packaged under the names that are asked for") {
  Shell shell;
  std::string compiled = shell.pathOf("compiled");
  shell.makeFolder(compiled);
  CHECK(shell.package({"--aot-compiled", compiled}, 1) == Contains("0 compiled libraries"));
  std::ofstream(compiled + "/theirs.so") << "code";
  shell.package({"--aot-compiled", compiled, "--aot-name", "net", "--aot-backend-id", "cpu"}, 0);
  ZipArchive archive(shell.open(shell.archive));
  doctest::String names = join(archive.entries(), " ", [](const auto& entry) { return entry.first; }).c_str();
  for (const char* name : {"models/net.json", "models/net-cpu.json", "data/aotinductor/net-cpu/theirs.so"})
    CHECK(names == Contains(name));
  CHECK(shell.run({"run", shell.archive, "--allow-native-code"}, 1) == Contains("needs LibTorch"));
  CHECK(shell.package({"--aot-name", "../up"}, 2) == Contains("../up"));
}

}  // namespace
}  // namespace ptec
