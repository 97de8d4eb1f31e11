#include "capture/guards.h"

#include "support/scanner.h"

namespace ptec {
namespace {

/// Rewrites Python's integer arithmetic in the syntax of `parseSym`, with `d0`, `d1`, ... for the input sizes.
class GuardTranslator {
 public:
  explicit GuardTranslator(FunctionRef<Sym(const std::string&, int64_t)> sizeOf) : sizeOf_(sizeOf) {}

  Sym read(std::string_view python) {
    std::string text;
    for (size_t at = 0; at < python.size();) {
      std::string_view rest = python.substr(at);
      require(!rest.starts_with('/') || rest.starts_with("//"), Code::Unsupported, "a guard divides without rounding");
      if (rest.starts_with("L[")) {
        text += format("d{}", sizes_.size());
        at += readSize(rest);
      } else {
        text += rest[0];
        at += rest.starts_with("//") ? 2 : 1;
      }
    }
    Scanner in(text, "a guard");
    Sym value = parseSym(in, [&](std::string_view name) {
      int64_t index = 0;
      if (!parseNumber(name.substr(1), index) || index < 0 || index >= std::ssize(sizes_)) in.refuse("a size");
      return sizes_[index];
    });
    if (!in.atEnd()) in.refuse("the end");
    return value;
  }

 private:
  /// Reads `L['batch']['ids'].size()[1]`, whose input the graph calls `batch_ids`. Gives its length.
  size_t readSize(std::string_view python) {
    Scanner in(python.substr(1), "a guard");
    std::vector<std::string> path;
    while (!in.accept(".size()[")) {
      if (in.accept(".")) {
        path.emplace_back(in.word());
        continue;
      }
      in.expect("[");
      path.push_back(in.peek() == '\'' ? in.quoted() : std::string(in.word()));
      in.expect("]");
    }
    std::string name = join(path, "_");
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    sizes_.push_back(sizeOf_(name, in.integer()));
    in.expect("]");
    return in.position() + 1;
  }

  FunctionRef<Sym(const std::string&, int64_t)> sizeOf_;
  std::vector<Sym> sizes_;
};

}  // namespace

bool Guard::alwaysHolds() const {
  // The ranges alone come first, because a side can be too large to do arithmetic on.
  auto isBelow = [](const Sym& a, const Sym& b) {
    return a.range().max < b.range().min || (a.range().min < b.range().max && (b - a).range().min > 0);
  };
  if (comparison == "eq") return left == right;
  if (comparison == "ne")
    return isBelow(left, right) || isBelow(right, left) || left == Range::kUnbounded || right == Range::kUnbounded;
  if (comparison == "lt") return isBelow(left, right);
  if (comparison == "gt") return isBelow(right, left);
  return comparison == "le" ? alwaysAtMost(left, right) : alwaysAtMost(right, left);
}

std::optional<Guard> parseGuard(std::string_view code, FunctionRef<Sym(const std::string&, int64_t)> sizeOf) {
  constexpr std::pair<std::string_view, std::string_view> kComparisons[] = {
      {" == ", "eq"}, {" != ", "ne"}, {" < ", "lt"}, {" <= ", "le"}, {" > ", "gt"}, {" >= ", "ge"}};
  for (auto [sign, comparison] : kComparisons) {
    std::vector<std::string_view> sides = split(code, sign);
    if (sides.size() != 2) continue;
    try {
      GuardTranslator translator(sizeOf);
      return Guard{comparison, translator.read(sides[0]), translator.read(sides[1])};
    } catch (const Error&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace ptec
