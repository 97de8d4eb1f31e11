#include "ptec/support/text.h"

// Leaves out locales, which are large in WebAssembly, and literals, of which Clang warns.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_USER_DEFINED_LITERALS 0
#include <fmt/format.h>
// Clang 20 and later reject this version's FMT_STRING. C++20 checks a plain literal just as well.
#undef FMT_STRING
#define FMT_STRING(literal) literal
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <fmt/format-inl.h>
#pragma GCC diagnostic pop

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

// {fmt} leaves these to its compiled library, for which this file stands in.
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl<char>(locale_ref);
template void fmt::detail::vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);

namespace ptec {
namespace {

template <class T>
bool parseWhole(std::string_view text, T& value) {
  const char* end = text.data() + text.size();
  auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end;
}

}  // namespace

std::string formatErased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

bool parseNumber(std::string_view text, int64_t& value) { return parseWhole(text, value); }

bool parseNumber(std::string_view text, double& value) {
#ifdef __cpp_lib_to_chars
  return parseWhole(text, value);
#else
  // Older libc++ has no from_chars for floats. This refuses what only strtod would take.
  if (text.empty() || text[0] == '+' || text.find_first_of("xX \t\n\v\f\r") != std::string_view::npos) return false;
  std::string terminated(text);
  char* stop = nullptr;
  errno = 0;
  value = std::strtod(terminated.c_str(), &stop);
  bool isOutOfRange = errno == ERANGE && (value == 0 || std::isinf(value));
  return stop == terminated.c_str() + terminated.size() && !isOutOfRange;
#endif
}

std::string formatBytes(uint64_t bytes) {
  if (bytes < 1000) return format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"KB", "MB", "GB"}) {
    if (amount < 1000) return format("{:.1f} {}", amount, unit);
    amount /= 1000;
  }
  return format("{:.1f} TB", amount);
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (size_t i = 0; i < text.size(); ++i) {
    auto code = static_cast<unsigned char>(text[i]);
    if ((code < 0x20 && code != '\n') || code == 0x7f) result[i] = '?';
    // U+0080 to U+009F are controls too.
    if (i > 0 && text[i - 1] == '\xc2' && code >= 0x80 && code < 0xa0) result.replace(i - 1, 2, "??");
  }
  return result;
}

}  // namespace ptec
