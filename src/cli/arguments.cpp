#include "cli/arguments.h"

#include <algorithm>

namespace ptec {
namespace {

bool takesValue(const Option& option) { return option.field.kind != OptionKind::Flag; }
bool repeats(const Option& option) { return option.field.arity != OptionArity::One; }

/// "--max-dim [NAME=]N..."
std::string usageOf(const Option& option) {
  if (!takesValue(option)) return option.flag();
  std::string_view name = option.field.arity == OptionArity::ByName ? "[NAME=]" : "";
  return format("{} {}{}{}", option.flag(), name, option.placeholder, repeats(option) ? "..." : "");
}

std::string explanationOf(const Option& option) {
  const auto& values = option.choices.empty() ? option.suggestions : option.choices;
  return values.empty() ? std::string(option.help) : format("{}: {}", alternatives(values), option.help);
}

void checkOperands(const CommandInfo& command, const std::vector<std::string>& given) {
  std::vector<std::string_view> wanted = split(command.operands, " ");
  if (command.operands.empty()) wanted.clear();
  if (given.size() < wanted.size()) fail(Code::Usage, "{} is missing", wanted[given.size()]);
  if (given.size() > wanted.size() && !command.operands.ends_with("...")) {
    fail(Code::Usage, "{} takes {}, so \"{}\" is one word too many", command.name,
         wanted.empty() ? "no operands" : command.operands, given[wanted.size()]);
  }
}

struct GivenValue {
  const Option* option = nullptr;
  std::string_view text;
};

}  // namespace

std::vector<std::string> parseArguments(const CommandInfo& command, const Options& options,
                                        std::span<const std::string> words, Host& host) {
  std::vector<std::string> operands;
  std::vector<GivenValue> values;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (word == "--") {
      operands.insert(operands.end(), words.begin() + i + 1, words.end());
      break;
    }
    if (word.size() < 2 || word[0] != '-') {
      operands.emplace_back(word);
      continue;
    }
    std::string_view flag = word.substr(0, word.find('='));
    auto option = std::ranges::find(options, flag, &Option::flag);
    require(option != options.end(), Code::Usage, "{} has no option {}", command.name, flag);
    bool isFirst = std::ranges::count(values, &*option, &GivenValue::option) == 0;
    require(isFirst || repeats(*option), Code::Usage, "{} is given twice", flag);
    GivenValue& value = values.emplace_back(GivenValue{&*option});
    if (flag != word) {
      require(takesValue(*option), Code::Usage, "{} takes no value", flag);
      value.text = word.substr(flag.size() + 1);
    } else if (takesValue(*option)) {
      ++i;
      require(i < words.size(), Code::Usage, "{} needs a value: {}", flag, usageOf(*option));
      value.text = words[i];
    }
  }
  checkOperands(command, operands);

  // This may open files, so wrong syntax is reported first.
  for (const GivenValue& value : values)
    setFromText(*value.option, value.text, [&](const std::string& path) { return host.open(path); });
  return operands;
}

std::string helpFor(const CommandInfo& command, const Options& options) {
  std::string text = format("Usage: ptec {} {} [options]\n\n{}.\n", command.name, command.operands, command.summary);
  size_t width = 0;
  for (const Option& option : options) width = std::max(width, usageOf(option).size());
  for (const Option& option : options) text += format("\n  {:{}}  {}", usageOf(option), width, explanationOf(option));
  return text;
}

}  // namespace ptec
