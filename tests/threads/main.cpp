// Programs run from several threads at once. This needs only the runtime, so it is quick to build under TSan.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <filesystem>
#include <future>

#include "ptec/files.h"
#include "ptec/session/session.h"
#include "ptec/support/npy.h"

namespace ptec {
namespace {

using Path = std::filesystem::path;

std::vector<Path> programFolders() {
  std::vector<Path> folders;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(PTEC_FIXTURES)) {
    Path folder = entry.path().parent_path();
    bool needsDriver = folder.filename() == "cuda" || folder.filename() == "nnapi";
    if (entry.path().filename() == "program.pte" && !needsDriver) folders.push_back(folder);
  }
  return folders;
}

/// Loads the program, and gives all the bytes that its first call returns.
std::string firstResults(const SourcePtr& program, const Path& folder, int threads) {
  LoadOptions options{.threads = threads};
  if (exists(folder / "weights.ptd")) options.data = {openFile(folder / "weights.ptd")};
  std::vector<OwnedTensor> inputs;
  for (Path path; exists(path = folder / format("call_0/input_{}.npy", inputs.size()));)
    inputs.push_back(readNpy(*openFile(path)));
  Session session(program, options);
  return join(session.run("forward", viewsOf(inputs)), "", [](const Tensor& output) { return textOf(output.bytes()); });
}

TEST_CASE("sessions that load and run one file at the same time give the answer of one alone") {
  std::vector<Path> folders = programFolders();
  REQUIRE(folders.size() >= 20);
  for (const Path& folder : folders) {
    INFO(folder.string());
    SourcePtr program = openFile(folder / "program.pte");
    // These come first, so that they also race to initialise whatever is made on first use.
    std::vector<std::future<std::string>> results;
    for (int threads : {1, 1, 2, 3})
      results.push_back(std::async(std::launch::async, firstResults, program, folder, threads));
    for (auto& result : results) result.wait();
    std::string alone = firstResults(program, folder, 1);
    for (auto& result : results) CHECK((result.get() == alone));
  }
}

}  // namespace
}  // namespace ptec
