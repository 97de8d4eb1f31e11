#include "options/option.h"

#include <algorithm>

namespace ptec {
namespace {

int64_t highestOf(const Option& option) { return std::min(option.max, option.field.largest); }

/// `unit` is what 1 stands for.
std::string expectationOf(const Option& option, int64_t unit = 1) {
  int64_t highest = highestOf(option);
  std::string range =
      highest == INT64_MAX ? format("of at least {}", option.min) : format("from {} to {}", option.min, highest / unit);
  switch (option.field.kind) {
    case OptionKind::Flag: return "true or false";
    case OptionKind::Integer: return "a whole number " + range;
    case OptionKind::Number: return "a number " + range;
    case OptionKind::Text: return option.choices.empty() ? "text" : alternatives(option.choices);
    case OptionKind::Sizes: return "sizes, such as 1,3,224,224";
    case OptionKind::File: break;
  }
  return "a file";
}

bool isAllowed(const Option& option, const OptionValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return *integer >= option.min && *integer <= highestOf(option);
  if (const auto* number = std::get_if<double>(&value))
    return *number >= option.min && (option.max == INT64_MAX || *number <= option.max);
  if (const auto* text = std::get_if<std::string>(&value))
    return option.choices.empty() || std::ranges::count(option.choices, *text) > 0;
  if (const auto* sizes = std::get_if<Dims>(&value))
    return std::ranges::all_of(*sizes, [](int64_t size) { return size >= 0; });
  return true;
}

std::optional<OptionValue> integerInText(std::string_view text, int64_t unit) {
  int64_t count = 0;
  if (!parseNumber(text, count) || count > INT64_MAX / unit || count < INT64_MIN / unit) return std::nullopt;
  return count * unit;
}

std::optional<OptionValue> numberInText(std::string_view text) {
  double number = 0;
  if (!parseNumber(text, number)) return std::nullopt;
  return number;
}

std::optional<OptionValue> sizesInText(std::string_view text) {
  Dims sizes;
  for (std::string_view word : split(text, ",")) {
    int64_t size = 0;
    if (!parseNumber(trim(word), size)) return std::nullopt;
    sizes.push_back(size);
  }
  return sizes;
}

Dims sizesInJson(Json given) {
  Dims sizes;
  for (Json size : given.items()) sizes.push_back(size.integer());
  return sizes;
}

OptionValue valueInJson(OptionKind kind, Json given, SourcePtr (*open)(Json)) {
  switch (kind) {
    case OptionKind::Flag: return given.boolean();
    case OptionKind::Integer: return given.integer();
    case OptionKind::Number: return given.number();
    case OptionKind::Text: return std::string(given.string());
    case OptionKind::Sizes: return sizesInJson(given);
    case OptionKind::File: break;
  }
  return open(given);
}

void setOneFromJson(const Option& option, Json given, SourcePtr (*open)(Json)) {
  OptionValue value;
  bool isTaken = false;
  try {
    value = valueInJson(option.field.kind, given, open);
    isTaken = isAllowed(option, value);
  } catch (const Error& error) {
    if (error.code != Code::Format) throw;
  }
  require(isTaken, Code::Usage, "{} takes {}", option.flag(), expectationOf(option));
  option.field.store(std::string(given.key()), value);
}

}  // namespace

std::string Option::flag() const {
  if (!backend.empty()) return format("--{}-{}", backend, name);
  return format("{}{}", name.size() == 1 ? "-" : "--", name);
}

Options joined(std::initializer_list<Options> parts) {
  Options all;
  for (const Options& part : parts) {
    for (const Option& option : part) all.push_back(option);
  }
  return all;
}

std::string alternatives(std::span<const std::string_view> words) {
  if (words.size() < 2) return join(words);
  return format("{} or {}", join(words.first(words.size() - 1)), words.back());
}

void setFromText(const Option& option, std::string_view text,
                 const std::function<SourcePtr(const std::string&)>& open) {
  std::string name;
  size_t sign = text.rfind('=');
  if (option.field.arity == OptionArity::ByName && sign != std::string_view::npos) {
    name = text.substr(0, sign);
    text.remove_prefix(sign + 1);
  }
  std::optional<OptionValue> value;
  switch (option.field.kind) {
    case OptionKind::Flag: value = true; break;
    case OptionKind::Integer: value = integerInText(text, option.commandLineUnit); break;
    case OptionKind::Number: value = numberInText(text); break;
    case OptionKind::Text: value = std::string(text); break;
    case OptionKind::Sizes: value = sizesInText(text); break;
    case OptionKind::File: value = open(std::string(text)); break;
  }
  require(value && isAllowed(option, *value), Code::Usage, "{} takes {}, not `{}`", option.flag(),
          expectationOf(option, option.commandLineUnit), text);
  option.field.store(name, *value);
}

void setFromJson(const Options& options, Json values, SourcePtr (*open)(Json)) {
  for (Json given : values.items()) {
    auto option = std::ranges::find(options, given.key(), &Option::flag);
    require(option != options.end(), Code::Usage, "there is no option {}", given.key());
    if (option->field.arity == OptionArity::One) {
      setOneFromJson(*option, given, open);
      continue;
    }
    for (Json item : given.items()) setOneFromJson(*option, item, open);
  }
}

}  // namespace ptec
