#include "cli/command_line.h"

#include <algorithm>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/guarded_host.h"

namespace ptec {
namespace {

/// In the order of the help.
std::vector<CommandInfo> allCommands() {
  return {convertCommand(), runCommand(), generateCommand(),  verifyCommand(), benchCommand(),
          inspectCommand(), optCommand(), operatorsCommand(), optionsCommand()};
}

std::string overview() {
  std::string text =
      "Usage: ptec COMMAND [options]\n\nConverts PyTorch models to ExecuTorch programs, and runs them.\n\n";
  for (const CommandInfo& command : allCommands()) text += format("  {:10} {}\n", command.name, command.summary);
  return text + "\n`ptec COMMAND --help` lists a command's options.";
}

bool asksForHelp(std::string_view word) { return word == "--help" || word == "-h"; }

CommandInfo commandNamed(std::string_view name) {
  std::vector<CommandInfo> commands = allCommands();
  auto found = std::ranges::find(commands, name, &CommandInfo::name);
  require(found != commands.end(), Code::Usage, "\"{}\" is not a command; `ptec --help` lists them", name);
  return *found;
}

/// The command's own, and --limit, which every command takes.
Options allOptionsOf(Command& command, Limits& limits) { return joined({command.options(), {limitOption(limits)}}); }

void printHelp(const CommandInfo& info, Host& host) {
  std::unique_ptr<Command> command = info.make(host);
  Limits limits;
  print(host, "{}{}", helpFor(info, allOptionsOf(*command, limits)), command->moreHelp());
}

void runWithWords(const CommandInfo& info, std::span<const std::string> words, Host& host) {
  GuardedHost guarded(host);
  std::unique_ptr<Command> command = info.make(guarded);
  Limits limits;
  std::vector<std::string> operands = parseArguments(info, allOptionsOf(*command, limits), words, guarded);
  ScopedLimits scope(limits);
  command->run(operands);
}

void dispatch(std::span<const std::string> words, Host& host) {
  if (words[0] == "--version") return print(host, "ptec {}", PTEC_VERSION);
  if (asksForHelp(words[0]) || words[0] == "help") {
    if (words.size() == 1) return print(host, "{}", overview());
    return printHelp(commandNamed(words[1]), host);
  }
  CommandInfo info = commandNamed(words[0]);
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), asksForHelp)) return printHelp(info, host);
  try {
    runWithWords(info, words.subspan(1), host);
  } catch (Error& error) {
    if (error.code == Code::Usage) error.notes.push_back(format("`ptec {} --help` shows the usage.", info.name));
    throw;
  }
}

int report(const Error& error, Host& host) {
  host.writeError(printable(format("error: {}\n", error.describe())));
  return error.code == Code::Usage ? 2 : 1;
}

}  // namespace

Option limitOption(Limits& limits) {
  return {.name = "limit",
          .field = OptionField::each<std::string>([&](const std::string& assignment) { limits.set(assignment); }),
          .placeholder = "NAME=N",
          .help = "change a limit: nesting, nodes, rank, inflation (MB) or allocation (MB)"};
}

void runOneCommand(std::string_view name, std::span<const std::string> words, Host& host) {
  runWithWords(commandNamed(name), words, host);
}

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
