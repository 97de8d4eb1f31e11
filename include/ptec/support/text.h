// String formatting that keeps {fmt}'s heavy headers out of every other file.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptec {

std::string formatErased(fmt::string_view pattern, fmt::format_args arguments);

/// An object rather than a function, so that a call with a `std::string` argument does not find `std::format` too.
inline constexpr struct Format {
  template <class... T>
  std::string operator()(fmt::format_string<T...> pattern, T&&... arguments) const {
    return formatErased(pattern, fmt::make_format_args(arguments...));
  }
} format;

/// Any type with a `toString` overload can be formatted with "{}".
template <class T>
concept Printable = requires(const T& value) {
  { toString(value) } -> std::convertible_to<std::string_view>;
};

template <class Range, class Show>
std::string join(const Range& items, std::string_view separator, Show show) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += show(item);
    first = false;
  }
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return format("{}", item); });
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator);
std::string_view trim(std::string_view text);

/// Parse the whole of `text`; false if it is anything but one number.
bool parseNumber(std::string_view text, int64_t& value);
bool parseNumber(std::string_view text, double& value);

/// "13.4 MB"
std::string formatBytes(uint64_t bytes);

/// Replaces control characters, so that names from a model cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace ptec

template <ptec::Printable T>
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    auto out = context.out();
    for (char c : toString(value)) *out++ = c;
    return out;
  }
};
