#include "compiler/import/guard_inputs.h"

#include <cctype>

#include "compiler/import/nesting.h"

namespace ptec {
namespace {

std::string_view nameInGraph(Json argument) {
  Json content = argument.variant();
  if (content.key() == "as_tensor") return content["name"].string();
  Json name = content.key().starts_with("as_sym_") ? content.find("as_name") : Json();
  return name ? name.string() : "";
}

/// The name that the exporter gives to the input at this path, unless another input has it already.
std::string placeholderName(const std::vector<std::string>& path) {
  std::string name = join(path, "_");
  for (char& c : name) {
    auto letter = static_cast<unsigned char>(c);
    c = std::isalnum(letter) ? static_cast<char>(std::tolower(letter)) : '_';
  }
  return name;
}

}  // namespace

GuardInputs::GuardInputs(Json graphModule, std::vector<Json> arguments, GraphReader& reader)
    : arguments_(std::move(arguments)),
      names_(inputNames(graphModule)),
      paths_(inputPaths(graphModule)),
      reader_(reader) {
  paths_.resize(arguments_.size());
  for (size_t i = names_.size(); i < arguments_.size(); ++i) names_.emplace_back(nameInGraph(arguments_[i]));
}

size_t GuardInputs::leafAt(const Path& path) const {
  auto positionOf = [&](const Path& wanted) -> std::optional<size_t> {
    if (std::ranges::count(paths_, wanted) != 1) return std::nullopt;
    return std::ranges::find(paths_, wanted) - paths_.begin();
  };
  if (std::optional<size_t> leaf = positionOf(path)) return *leaf;
  if (path.size() >= 2) {
    // A strict export numbers the leaves.
    int64_t number = 0;
    bool isNumbered = path.size() == 2 && path[0] == "flat_args" && parseNumber(path[1], number);
    if (isNumbered && number >= 0 && number < std::ssize(arguments_)) return static_cast<size_t>(number);
    // The signature calls an item of `*args` "args_0", and an item of `**kwargs` by its key.
    Path keyword(path.begin() + 1, path.end());
    Path positional = keyword;
    positional[0] = format("{}_{}", path[0], path[1]);
    if (std::optional<size_t> leaf = positionOf(positional)) return *leaf;
    bool isParameter =
        std::ranges::any_of(paths_, [&](const Path& each) { return !each.empty() && each[0] == path[0]; });
    if (std::optional<size_t> leaf = positionOf(keyword); leaf && !isParameter) return *leaf;
  }
  // A container of the user's own may not have saved its keys.
  auto named = std::ranges::find(arguments_, placeholderName(path), nameInGraph);
  require(named != arguments_.end() && std::ranges::count(paths_, path) == 0, Code::Unsupported,
          "it is not clear which input `{}` is", join(path, "."));
  return named - arguments_.begin();
}

GuardOperand GuardInputs::resolve(const GuardTerm& term) const {
  using Kind = GuardTerm::Kind;
  size_t leaf = leafAt(term.path);
  Json argument = arguments_[leaf];
  std::string name = names_[leaf] + (term.ofBase ? "._base" : "");
  if (!argument.find("as_tensor")) {
    Arg value = reader_.readArgument(argument);
    require(term.kind == Kind::Value && !term.ofBase && (value.isNumber() || value.is<Operand*>()), Code::Unsupported,
            "`{}` is neither a number nor a tensor", name);
    return {name, value};
  }

  require(term.kind != Kind::Value, Code::Unsupported, "it reads more of `{}` than its sizes", name);
  if (term.kind == Kind::Offset) {
    name += ".storage_offset()";
  } else {
    name += term.kind == Kind::Size ? format(".shape[{}]", term.dim) : format(".stride({})", term.dim);
  }
  if (term.ofBase) return {name};
  MemoryLayout layout = reader_.layoutOf(nameInGraph(argument));
  require(term.kind == Kind::Offset || term.dim < std::ssize(layout.sizes), Code::Unsupported, "there is no {}", name);
  if (term.kind == Kind::Size) return {name, layout.sizes[term.dim]};
  Sym value = term.kind == Kind::Stride ? layout.strides[term.dim] : reader_.storageOffsetOf(nameInGraph(argument));
  return {name, reader_.isDefined(value) ? Arg(value) : Arg()};
}

}  // namespace ptec
