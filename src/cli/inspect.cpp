#include "api/describe.h"
#include "cli/commands.h"

namespace ptec {
namespace {

void inspect(const Arguments& arguments, Host& host) {
  SourcePtr source = host.open(arguments.operands()[0]);
  print(host, "{}", arguments.has("--json") ? describeProgramAsJson(source) : describeProgram(source));
}

constexpr Option kOptions[] = {{"--json", "", "print JSON, with every instruction"}};

}  // namespace

Command inspectCommand() {
  return {"inspect", "FILE", "Show a file's inputs, outputs and operators", kOptions, inspect};
}

}  // namespace ptec
