#include "capture/nesting.h"

#include "support/limits.h"

namespace ptec {
namespace {

using Names = std::vector<std::string>;

Json rootSignature(Json graphModule) {
  std::vector<Json> modules = graphModule.find("module_call_graph").items();
  return modules.empty() ? Json() : modules[0].find("signature");
}

Names stringsIn(Json list) {
  Names names;
  for (Json item : list.items())
    names.push_back(item.isString() ? std::string(item.string()) : format("{}", names.size()));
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

  void nameChildren(Json tree, const std::string& prefix, Names keys, int depth = 0) {
    limitNesting(depth, "the inputs or outputs");
    std::vector<Json> children = tree["children_spec"].items();
    for (size_t i = 0; i < children.size(); ++i) {
      std::string name = prefix + (i < keys.size() ? keys[i] : format("{}", i));
      children[i].find("type") ? nameChildren(children[i], name + '.', keysOf(children[i]), depth + 1)
                               : leaves.push_back(name);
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

  Names leaves;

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
  Json positional = LeafNamer::child(namer.root()["children_spec"], 0),
       keywords = LeafNamer::child(namer.root()["children_spec"], 1);
  Names parameters = stringsIn(rootSignature(graphModule).find("forward_arg_names"));
  if (parameters.size() < positional["children_spec"].items().size()) return {};
  namer.nameChildren(positional, "", parameters);
  namer.nameChildren(keywords, "", namer.keysOf(keywords));
  return namer.leaves;
}

Names outputNames(Json graphModule) {
  if (!rootSignature(graphModule)) return {};
  LeafNamer namer(graphModule, treeSpec(graphModule, "out_spec"));
  if (!namer.root().find("type")) return {"output"};
  Names keys = namer.keysOf(namer.root());
  namer.nameChildren(namer.root(), keys.empty() ? "output." : "", keys);
  return namer.leaves;
}

}  // namespace ptec
