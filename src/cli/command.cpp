#include "cli/command.h"

#include <algorithm>

namespace ptec {
namespace {

std::string usageOf(const Option& option) {
  return format("{}{}{}{}", option.name, option.value.empty() ? "" : " ", option.value, option.repeats ? "..." : "");
}

std::vector<Option> optionsOf(const Command& command) {
  std::vector<Option> options(command.options.begin(), command.options.end());
  options.push_back(kLimitOption);
  return options;
}

void checkOperands(const Command& command, const std::vector<std::string>& given) {
  std::vector<std::string_view> wanted = split(command.operands, " ");
  if (command.operands.empty()) wanted.clear();
  if (given.size() < wanted.size()) fail(Code::Usage, "{} is missing", wanted[given.size()]);
  if (given.size() > wanted.size() && !command.operands.ends_with("...")) {
    fail(Code::Usage, "{} takes {}, so \"{}\" is one word too many", command.name,
         wanted.empty() ? "no operands" : command.operands, given[wanted.size()]);
  }
}

}  // namespace

std::string helpFor(const Command& command) {
  std::string text = format("Usage: ptec {} {} [options]\n\n{}.\n", command.name, command.operands, command.summary);
  size_t width = 0;
  for (const Option& option : optionsOf(command)) width = std::max(width, usageOf(option).size());
  for (const Option& option : optionsOf(command)) text += format("\n  {:{}}  {}", usageOf(option), width, option.help);
  return text;
}

Arguments::Arguments(const Command& command, std::span<const std::string> words) {
  std::vector<Option> options = optionsOf(command);
  bool onlyOperands = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (onlyOperands || word.size() < 2 || word[0] != '-') {
      operands_.emplace_back(word);
      continue;
    }
    onlyOperands = word == "--";
    if (onlyOperands) continue;
    std::string_view name = word.substr(0, word.find('='));
    auto option = std::ranges::find(options, name, &Option::name);
    require(option != options.end(), Code::Usage, "{} has no option {}", command.name, name);
    require(option->repeats || !has(name), Code::Usage, "{} is given twice", name);
    Given& given = given_.emplace_back(option->name);
    if (name != word) {
      require(!option->value.empty(), Code::Usage, "{} takes no value", name);
      given.value = word.substr(name.size() + 1);
    } else if (!option->value.empty()) {
      require(++i < words.size(), Code::Usage, "{} needs a value: {}", name, usageOf(*option));
      given.value = words[i];
    }
  }
  checkOperands(command, operands_);
}

std::vector<std::string> Arguments::all(std::string_view option) const {
  std::vector<std::string> values;
  for (const Given& given : given_) {
    if (given.option == option) values.push_back(given.value);
  }
  return values;
}

std::string Arguments::text(std::string_view option, std::string_view otherwise) const {
  return has(option) ? all(option).back() : std::string(otherwise);
}

std::string Arguments::required(std::string_view option) const {
  require(has(option), Code::Usage, "{} is missing", option);
  return all(option).back();
}

int Arguments::count(std::string_view option, int otherwise, int limit) const {
  if (!has(option)) return otherwise;
  int64_t value = 0;
  require(parseNumber(required(option), value) && value >= 1 && value <= limit, Code::Usage,
          "{} takes a whole number from 1 to {}, not \"{}\"", option, limit, required(option));
  return static_cast<int>(value);
}

}  // namespace ptec
