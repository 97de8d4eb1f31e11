#include "ptec/compiler/import/tree.h"

#include "ptec/support/limits.h"
#include "support/json.h"

namespace ptec {
namespace {

using TreeKind = TreeSpec::Kind;

constexpr std::string_view kClasses[] = {"", "builtins.tuple", "builtins.list", "builtins.dict"};
constexpr std::string_view kDocument = "a tree specification";

TreeSpec read(Json tree, int depth) {
  limitNesting(depth, "the inputs or outputs");
  if (!tree.find("type")) return {};
  const auto* known = std::ranges::find(kClasses, tree["type"].string());
  TreeSpec spec{known == std::end(kClasses) ? TreeKind::Tuple : static_cast<TreeKind>(known - kClasses)};
  for (Json child : tree["children_spec"].items()) spec.children.push_back(read(child, depth + 1));
  if (spec.kind != TreeKind::Dict) return spec;
  JsonDocument keys(tree["context"].string(), kDocument);
  for (Json key : keys.root().items())
    spec.keys.push_back(key.isString() ? std::string(key.string()) : format("{}", spec.keys.size()));
  require(spec.keys.size() == spec.children.size(), Code::Format, "{} is damaged", kDocument);
  return spec;
}

void write(JsonWriter& json, const TreeSpec& spec) {
  json.object([&] {
    if (spec.kind == TreeKind::Leaf) {
      json.key("type").raw("null");
      json.key("context").raw("null");
    } else {
      JsonWriter keys;
      keys.array(spec.keys);
      json.field("type", kClasses[static_cast<int>(spec.kind)]);
      json.field("context", spec.kind == TreeKind::Dict ? keys.text() : "null");
    }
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
  return {TreeKind::Tuple, {{TreeKind::Tuple, std::move(positional)}, {TreeKind::Dict}}};
}

size_t TreeSpec::leafCount() const {
  size_t count = kind == TreeKind::Leaf ? 1 : 0;
  for (const TreeSpec& child : children) count += child.leafCount();
  return count;
}

std::vector<std::string> TreeSpec::leafNames(const std::string& root) const {
  if (kind == TreeKind::Leaf) return {root};
  std::vector<std::string> names;
  for (size_t i = 0; i < children.size(); ++i) {
    std::string path = root + (root.empty() ? "" : ".") + (kind == TreeKind::Dict ? keys[i] : format("{}", i));
    std::ranges::move(children[i].leafNames(path), std::back_inserter(names));
  }
  return names;
}

TreeSpec nestingOfOutputs(std::string_view text, size_t leafCount) {
  TreeSpec spec = text.empty() ? TreeSpec() : TreeSpec::parse(text);
  if (spec.leafCount() == leafCount) return spec;
  return leafCount == 1 ? TreeSpec() : TreeSpec{TreeKind::Tuple, std::vector<TreeSpec>(leafCount)};
}

}  // namespace ptec
