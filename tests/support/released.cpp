#include "released.h"

#include "cli/calls.h"
#include "native_host.h"
#include "ptec/service/compare.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

void checkProgram(const std::string& folder, bool isQuantized) {
  INFO(folder);
  NativeHost host;
  LoadOptions options;
  if (host.entryAt(folder + "/weights.ptd") == Host::Entry::File) options.data = {host.open(folder + "/weights.ptd")};
  Calls calls, expected;
  for (std::string call; host.entryAt(call = format("{}/call_{}", folder, calls.size())) == Host::Entry::Folder;) {
    calls.push_back(readNumbered(call, "input", host));
    expected.push_back(readNumbered(call, "expected", host));
  }
  REQUIRE(!calls.empty());
  Calls results = runSession(Session(host.open(folder + "/program.pte"), options), calls);
  if (!isQuantized) return checkClose(results, expected);
  CHECK(compare(results[0][0].view(), expected[0][0].view()).snr > 25);
}

}  // namespace

void checkReleasedPrograms(bool forCuda) {
  NativeHost host;
  std::string root = repositoryPath("tests/fixtures/released");
  int count = 0;
  for (const std::string& release : host.list(root)) {
    for (const std::string& name : host.list(format("{}/{}", root, release))) {
      if (name.starts_with("cuda") != forCuda) continue;
      checkProgram(format("{}/{}/{}", root, release, name), name.starts_with("quantized"));
      ++count;
    }
  }
  CHECK(count > 0);
}

}  // namespace ptec
