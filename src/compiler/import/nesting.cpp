#include "compiler/import/nesting.h"

#include <optional>

#include "ptec/support/limits.h"

namespace ptec {
namespace {

using Names = std::vector<std::string>;

Json rootSignature(Json graphModule) {
  std::vector<Json> modules = graphModule.find("module_call_graph").items();
  return modules.empty() ? Json() : modules[0].find("signature");
}

/// A dict's key as Python writes it, if it is an integer.
std::optional<std::string> integerKey(Json key) {
  try {
    return format("{}", key.integer());
  } catch (const Error&) {
    return std::nullopt;
  }
}

Names namesOf(const std::vector<Names>& paths) {
  Names names;
  for (const Names& path : paths) names.push_back(join(path, "."));
  return names;
}

class LeafNamer {
 public:
  LeafNamer(Json graphModule, std::string_view spec)
      : namedTuples_(graphModule.find("treespec_namedtuple_fields")), document_(spec, "a tree specification") {}

  /// A specification is `[version, tree]`.
  Json root() const { return child(document_.root(), 1); }
  static Json child(Json list, size_t position) {
    std::vector<Json> items = list.items();
    require(position < items.size(), Code::Format, "a tree specification is damaged");
    return items[position];
  }

  void nameChildren(Json tree, const Names& parent, Names keys) {
    limitNesting(std::ssize(parent), "the inputs or outputs");
    std::vector<Json> children = tree["children_spec"].items();
    for (size_t i = 0; i < children.size(); ++i) {
      Names path = parent;
      path.push_back(i < keys.size() ? keys[i] : format("{}", i));
      if (children[i].find("type")) {
        nameChildren(children[i], path, keysOf(children[i]));
      } else {
        leaves.push_back(path);
      }
    }
  }

  /// The keys or field names of a container's children; none for a tuple or list.
  Names keysOf(Json tree) const {
    Json context = tree.find("context");
    if (!context) return {};
    if (!context.isString()) return stringsIn(context.find("dict_context"));
    if (Json named = namedTuples_ ? namedTuples_.find(context.string()) : Json())
      return stringsIn(named["field_names"]);
    if (!context.string().starts_with('[')) return {};
    JsonDocument keys(context.string(), "a tree specification");
    // A dataclass lists its fields that are set, and then those that are None.
    return stringsIn(context.string().starts_with("[[") ? child(keys.root(), 0) : keys.root());
  }

  Names stringsIn(Json list) const {
    Names names;
    for (Json item : list.items()) {
      std::optional<std::string> key = item.isString() ? std::optional<std::string>(item.string()) : std::nullopt;
      if (!key && spellsIntegerKeys) key = integerKey(item);
      names.push_back(key.value_or(format("{}", names.size())));
    }
    return names;
  }

  /// Gives no leaves if the archive lacks the parameters' names.
  void nameArguments(Json parameterNames) {
    Json positional = child(root()["children_spec"], 0);
    Json keywords = child(root()["children_spec"], 1);
    Names parameters = stringsIn(parameterNames);
    if (parameters.size() < positional["children_spec"].items().size()) return;
    nameChildren(positional, {}, parameters);
    nameChildren(keywords, {}, keysOf(keywords));
  }

  bool spellsIntegerKeys = false;
  std::vector<Names> leaves;

 private:
  Json namedTuples_;
  JsonDocument document_;
};

}  // namespace

std::string_view treeSpec(Json graphModule, std::string_view which) {
  Json signature = rootSignature(graphModule);
  return signature ? signature[which].string() : "";
}

Names inputNames(Json graphModule) {
  if (!rootSignature(graphModule)) return {};
  LeafNamer namer(graphModule, treeSpec(graphModule, "in_spec"));
  namer.nameArguments(rootSignature(graphModule).find("forward_arg_names"));
  return namesOf(namer.leaves);
}

std::vector<Names> inputPaths(Json graphModule) {
  if (!rootSignature(graphModule)) return {};
  LeafNamer namer(graphModule, treeSpec(graphModule, "in_spec"));
  namer.spellsIntegerKeys = true;
  namer.nameArguments(rootSignature(graphModule).find("forward_arg_names"));
  return namer.leaves;
}

Names outputNames(Json graphModule) {
  if (!rootSignature(graphModule)) return {};
  LeafNamer namer(graphModule, treeSpec(graphModule, "out_spec"));
  if (!namer.root().find("type")) return {"output"};
  Names keys = namer.keysOf(namer.root());
  namer.nameChildren(namer.root(), keys.empty() ? Names{"output"} : Names(), keys);
  return namesOf(namer.leaves);
}

}  // namespace ptec
