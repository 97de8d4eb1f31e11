#include "compiler/import/guard_syntax.h"

#include <cctype>
#include <limits>

#include "ptec/support/limits.h"

namespace ptec {
namespace {

struct Infix {
  std::string_view sign, function;
  int precedence;
};

constexpr int kNot = 3, kComparison = 4, kSign = 11, kPower = 12;

/// A sign is listed before the shorter signs that it begins with.
constexpr Infix kInfixes[] = {
    {"or", "or", 1},           {"and", "and", 2},         {"<<", "lshift", 8},       {">>", "rshift", 8},
    {"==", "eq", kComparison}, {"!=", "ne", kComparison}, {"<=", "le", kComparison}, {">=", "ge", kComparison},
    {"<", "lt", kComparison},  {">", "gt", kComparison},  {"|", "or_", 5},           {"^", "xor", 6},
    {"&", "and_", 7},          {"+", "add", 9},           {"-", "sub", 9},           {"**", "pow", kPower},
    {"*", "mul", 10},          {"//", "floordiv", 10},    {"/", "truediv", 10},      {"%", "mod", 10}};

bool isDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool isLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// `Scanner` will not do, because it takes `//` for a comment.
class GuardParser {
 public:
  explicit GuardParser(std::string_view code) : code_(code) {}

  std::vector<GuardToken> run() {
    readConditional();
    if (!rest().empty()) refuse("the end");
    return std::move(tokens_);
  }

 private:
  std::string_view rest() {
    while (at_ < code_.size() && std::isspace(static_cast<unsigned char>(code_[at_]))) ++at_;
    return code_.substr(at_);
  }

  bool comesNext(std::string_view token) {
    std::string_view text = rest();
    if (!text.starts_with(token)) return false;
    return !isLetter(token.back()) || text.size() == token.size() || !isLetter(text[token.size()]);
  }

  bool accept(std::string_view token) {
    if (!comesNext(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(format("`{}`", token));
  }

  [[noreturn]] void refuse(std::string_view expected) {
    fail(Code::Unsupported, "expected {} before `{}`", expected, rest().substr(0, 24));
  }

  std::string_view readWord() {
    std::string_view text = rest();
    size_t length = std::ranges::find_if_not(text, isLetter) - text.begin();
    if (length == 0) refuse("a name or a number");
    at_ += length;
    return text.substr(0, length);
  }

  void call(std::string_view function, size_t arity) { tokens_.emplace_back(GuardCall{std::string(function), arity}); }

  void readConditional() {
    limitNesting(++depth_, "a guard");
    readOperation(0);
    if (accept("if")) {
      readOperation(0);
      expect("else");
      readConditional();
      call("if", 3);
    }
    --depth_;
  }

  /// Reads as far as the signs bind at least as tightly as `precedence`.
  void readOperation(int precedence) {
    limitNesting(++depth_, "a guard");
    readPrefixed();
    // `a < b < c` means `a < b and b < c`.
    std::vector<GuardToken> lastCompared;
    while (true) {
      const Infix* infix = std::ranges::find_if(kInfixes, [&](const Infix& each) { return comesNext(each.sign); });
      if (infix == std::end(kInfixes) || infix->precedence < precedence) break;
      at_ += infix->sign.size();
      bool isChained = infix->precedence == kComparison && !lastCompared.empty();
      if (isChained) tokens_.insert(tokens_.end(), lastCompared.begin(), lastCompared.end());
      limitNodes(tokens_.size());
      auto start = std::ssize(tokens_);
      readOperation(infix->precedence == kPower ? kSign : infix->precedence + 1);
      if (infix->precedence == kComparison) lastCompared.assign(tokens_.begin() + start, tokens_.end());
      call(infix->function, 2);
      if (isChained) call("and", 2);
    }
    --depth_;
  }

  void readPrefixed() {
    if (accept("not")) {
      readOperation(kNot);
      call("not", 1);
    } else if (accept("-")) {
      readOperation(kSign);
      call("neg", 1);
    } else if (accept("(")) {
      readConditional();
      expect(")");
    } else if (comesNext("L[")) {
      readTerm();
    } else if (!rest().empty() && isDigit(rest()[0])) {
      tokens_.emplace_back(readNumber());
    } else {
      readNamed();
    }
  }

  Arg readNumber() {
    std::string_view text = rest();
    size_t length = 1;
    auto isExponentSign = [&](size_t i) { return text[i - 1] == 'e' && (text[i] == '-' || text[i] == '+'); };
    while (length < text.size() && (isLetter(text[length]) || text[length] == '.' || isExponentSign(length))) ++length;
    int64_t integer = 0;
    double real = 0;
    bool isInteger = parseNumber(text.substr(0, length), integer);
    if (!isInteger && !parseNumber(text.substr(0, length), real)) refuse("a number");
    at_ += length;
    return isInteger ? Arg(integer) : Arg(real);
  }

  void readNamed() {
    std::string_view name = readWord();
    if ((name == "math" || name == "torch") && accept(".")) name = readWord();
    if (name == "True" || name == "False") {
      tokens_.emplace_back(Arg(name == "True"));
    } else if (name == "inf") {
      tokens_.emplace_back(Arg(std::numeric_limits<double>::infinity()));
    } else {
      expect("(");
      size_t arity = 0;
      do {
        readConditional();
        ++arity;
      } while (accept(","));
      expect(")");
      call(name, arity);
    }
  }

  std::string readKey() {
    std::string_view text = rest();
    if (!text.starts_with('\'') && !text.starts_with('"')) {
      std::string sign = accept("-") ? "-" : "";
      return sign.append(readWord());
    }
    std::string key;
    size_t i = 1;
    for (; i < text.size() && text[i] != text[0]; ++i) {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      key += text[i];
    }
    if (i == text.size()) refuse("a closing quote");
    at_ += i + 1;
    return key;
  }

  int64_t readDim() {
    Arg dim = !rest().empty() && isDigit(rest()[0]) ? readNumber() : Arg();
    if (!dim.is<Sym>()) refuse("a dim");
    expect("]");
    return dim.as<Sym>().fixed();
  }

  void readTerm() {
    using Kind = GuardTerm::Kind;
    GuardTerm term{.begin = at_};
    expect("L");
    term.end = at_;
    while (term.kind == Kind::Value) {
      if (accept(".size()[")) {
        term.kind = Kind::Size;
        term.dim = readDim();
      } else if (accept(".stride()[")) {
        term.kind = Kind::Stride;
        term.dim = readDim();
      } else if (accept(".storage_offset()")) {
        term.kind = Kind::Offset;
      } else if (accept("._base")) {
        term.ofBase = true;
      } else if (accept(".")) {
        term.path.emplace_back(readWord());
      } else if (accept("[")) {
        term.path.push_back(readKey());
        expect("]");
      } else {
        break;
      }
      term.end = at_;
    }
    tokens_.emplace_back(std::move(term));
  }

  std::string_view code_;
  size_t at_ = 0;
  int depth_ = 0;
  std::vector<GuardToken> tokens_;
};

}  // namespace

std::vector<GuardToken> parseGuard(std::string_view code) { return GuardParser(code).run(); }

}  // namespace ptec
