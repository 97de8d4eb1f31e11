#include "compiler/import/tree.h"

#include "support/json.h"
#include "support/limits.h"

namespace ptec {
namespace {

using Kind = TreeSpec::Kind;

constexpr std::string_view kClasses[] = {"", "builtins.tuple", "builtins.list", "builtins.dict"};
constexpr std::string_view kDocument = "a tree specification";

TreeSpec read(Json tree, int depth) {
  limitNesting(depth, "the inputs or outputs");
  if (!tree.find("type")) return {};
  const auto* known = std::ranges::find(kClasses, tree["type"].string());
  TreeSpec spec{known == std::end(kClasses) ? Kind::Tuple : static_cast<Kind>(known - kClasses)};
  for (Json child : tree["children_spec"].items()) spec.children.push_back(read(child, depth + 1));
  if (spec.kind != Kind::Dict) return spec;
  JsonDocument keys(tree["context"].string(), kDocument);
  for (Json key : keys.root().items())
    spec.keys.push_back(key.isString() ? std::string(key.string()) : format("{}", spec.keys.size()));
  require(spec.keys.size() == spec.children.size(), Code::Format, "{} is damaged", kDocument);
  return spec;
}

void write(JsonWriter& json, const TreeSpec& spec) {
  json.object([&] {
    JsonWriter keys;
    spec.kind == Kind::Dict ? keys.array(spec.keys) : keys.raw("null");
    spec.kind == Kind::Leaf ? json.key("type").raw("null") : json.field("type", kClasses[static_cast<int>(spec.kind)]);
    spec.kind == Kind::Leaf ? json.key("context").raw("null") : json.field("context", keys.text());
    json.key("children_spec").array(spec.children, [&](const TreeSpec& child) { write(json, child); });
  });
}

}  // namespace

TreeSpec TreeSpec::parse(std::string_view text) {
  JsonDocument document(text, kDocument);
  std::vector<Json> versionAndTree = document.root().items();
  require(versionAndTree.size() == 2, Code::Format, "{} is damaged", kDocument);
  return read(versionAndTree[1], 0);
}

std::string TreeSpec::text() const {
  JsonWriter json;
  write(json, *this);
  return format("[1,{}]", json.text());
}

TreeSpec TreeSpec::ofArguments(std::vector<TreeSpec> positional) {
  return {Kind::Tuple, {{Kind::Tuple, std::move(positional)}, {Kind::Dict}}};
}

size_t TreeSpec::leafCount() const {
  size_t count = kind == Kind::Leaf ? 1 : 0;
  for (const TreeSpec& child : children) count += child.leafCount();
  return count;
}

std::vector<std::string> TreeSpec::leafNames(const std::string& root) const {
  if (kind == Kind::Leaf) return {root};
  std::vector<std::string> names;
  for (size_t i = 0; i < children.size(); ++i) {
    std::string path = root + (root.empty() ? "" : ".") + (kind == Kind::Dict ? keys[i] : format("{}", i));
    std::ranges::move(children[i].leafNames(path), std::back_inserter(names));
  }
  return names;
}

TreeSpec nestingOfOutputs(std::string_view text, size_t leafCount) {
  TreeSpec spec = text.empty() ? TreeSpec() : TreeSpec::parse(text);
  if (spec.leafCount() == leafCount) return spec;
  return leafCount == 1 ? TreeSpec() : TreeSpec{Kind::Tuple, std::vector<TreeSpec>(leafCount)};
}

}  // namespace ptec
