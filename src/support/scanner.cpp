#include "support/scanner.h"

#include <algorithm>
#include <cctype>

namespace ptec {

void Scanner::skipSpace() {
  while (at_ < text_.size()) {
    if (text_.substr(at_).starts_with("//")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (std::isspace(static_cast<unsigned char>(text_[at_]))) {
      ++at_;
    } else {
      return;
    }
  }
}

bool Scanner::atEnd() {
  skipSpace();
  return at_ == text_.size();
}

char Scanner::peek() { return atEnd() ? '\0' : text_[at_]; }

bool Scanner::accept(std::string_view token) {
  skipSpace();
  if (!text_.substr(at_).starts_with(token)) return false;
  at_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) refuse(format("\"{}\"", token));
}

std::string_view Scanner::word(std::string_view extra) {
  skipSpace();
  size_t start = at_;
  auto belongs = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || extra.find(c) != std::string_view::npos;
  };
  while (at_ < text_.size() && belongs(text_[at_])) ++at_;
  return text_.substr(start, at_ - start);
}

bool Scanner::acceptWord(std::string_view wanted) {
  size_t start = at_;
  if (word() == wanted) return true;
  at_ = start;
  return false;
}

int64_t Scanner::integer() {
  std::string digits = accept("-") ? "-" : "";
  digits += word();
  int64_t value = 0;
  if (!parseNumber(digits, value)) refuse("an integer");
  return value;
}

std::string Scanner::quoted() {
  char quote = peek();
  if (quote != '"' && quote != '\'') refuse("a string");
  std::string result;
  for (++at_; at_ < text_.size() && text_[at_] != quote; ++at_) {
    if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
    result += text_[at_];
  }
  if (at_ == text_.size()) refuse("a closing quote");
  ++at_;
  return result;
}

void Scanner::refuse(std::string_view expected) const {
  std::string_view rest = text_.substr(at_, 24);
  fail(Code::Format, "{}, line {}: expected {} before \"{}\"", what_,
       1 + std::ranges::count(text_.substr(0, at_), '\n'), expected, rest.substr(0, rest.find('\n')));
}

}  // namespace ptec
