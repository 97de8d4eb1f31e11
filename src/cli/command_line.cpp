#include "cli/command_line.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/guarded_host.h"
#include "support/limits.h"

namespace ptec {
namespace {

/// In the order of the help.
std::vector<Command> allCommands() {
  return {convertCommand(), runCommand(), verifyCommand(),   benchCommand(),
          inspectCommand(), optCommand(), operatorsCommand()};
}

std::string overview() {
  std::string text =
      "Usage: ptec COMMAND [options]\n\nConverts PyTorch models to ExecuTorch programs, and runs them.\n\n";
  for (const Command& command : allCommands()) text += format("  {:10} {}\n", command.name, command.summary);
  return text + "\n`ptec COMMAND --help` lists a command's options.";
}

bool asksForHelp(std::string_view word) { return word == "--help" || word == "-h"; }

Command commandNamed(std::string_view name) {
  std::vector<Command> commands = allCommands();
  auto found = std::ranges::find(commands, name, &Command::name);
  require(found != commands.end(), Code::Usage, "\"{}\" is not a command; `ptec --help` lists them", name);
  return *found;
}

void dispatch(std::span<const std::string> words, Host& host) {
  if (words[0] == "--version") return print(host, "ptec {}", PTEC_VERSION);
  if (asksForHelp(words[0]) || words[0] == "help") {
    return print(host, "{}", words.size() > 1 ? helpFor(commandNamed(words[1])) : overview());
  }
  Command command = commandNamed(words[0]);
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), asksForHelp)) {
    return print(host, "{}", helpFor(command));
  }
  try {
    Arguments arguments(command, words.subspan(1));
    Limits limits;
    for (const std::string& assignment : arguments.all(kLimitOption.name)) limits.set(assignment);
    ScopedLimits scope(limits);
    GuardedHost guarded(host);
    command.run(arguments, guarded);
  } catch (Error& error) {
    if (error.code == Code::Usage) error.notes.push_back(format("`ptec {} --help` shows the usage.", command.name));
    throw;
  }
}

int report(const Error& error, Host& host) {
  host.writeError(printable(format("error: {}\n", error.describe())));
  return error.code == Code::Usage ? 2 : 1;
}

}  // namespace

int runCommandLine(std::span<const std::string> words, Host& host) {
  if (words.empty()) {
    host.writeError(overview() + '\n');
    return 2;
  }
  try {
    dispatch(words, host);
    return 0;
  } catch (const Error& error) {
    return report(error, host);
  } catch (const std::bad_alloc&) {
    return report({Code::Memory, "out of memory"}, host);
  } catch (const std::exception& other) {
    return report({Code::Internal, other.what()}, host);
  }
}

}  // namespace ptec
