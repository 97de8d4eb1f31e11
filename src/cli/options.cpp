#include "cli/commands.h"
#include "service/option_table.h"

namespace ptec {
namespace {

class OptionsCommand final : public Command {
 public:
  using Command::Command;

  Options options() override { return {}; }
  void run(std::span<const std::string>) override { print(host_, "{}", describeOptions()); }
};

}  // namespace

CommandInfo optionsCommand() {
  return {"options", "", "Print the options and backends as JSON, for tools", makeCommand<OptionsCommand>};
}

}  // namespace ptec
