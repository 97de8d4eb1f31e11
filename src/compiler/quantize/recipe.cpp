#include "ptec/compiler/quantize/quantize.h"
#include "support/json.h"

namespace ptec {
namespace {

constexpr std::string_view kNames[] = {"none", "int8", "int8-dynamic", "int4", "fp16"};

}  // namespace

std::span<const std::string_view> quantizationNames() { return kNames; }

Quantization quantizationNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  require(found != std::end(kNames), Code::Usage, "there is no quantization `{}`; the modes are {}", name,
          join(kNames));
  return static_cast<Quantization>(found - std::begin(kNames));
}

Recipe Recipe::parse(std::string_view json) {
  JsonDocument document(json, "the program's quantization recipe");
  Recipe recipe{quantizationNamed(document.root()["mode"].string())};
  for (Json path : document.root()["excluded"].items()) recipe.excluded.emplace_back(path.string());
  for (Json method : document.root()["ranges"].items()) {
    std::vector<float>& bounds = recipe.ranges[std::string(method.key())];
    for (Json bound : method.items()) bounds.push_back(static_cast<float>(bound.number()));
  }
  return recipe;
}

std::string Recipe::toJson() const {
  JsonWriter out;
  out.object([&] {
    out.field("mode", kNames[static_cast<size_t>(mode)]);
    out.key("excluded").array(excluded);
    out.key("ranges").object([&] {
      for (const auto& [method, bounds] : ranges) out.key(method).array(bounds);
    });
  });
  return out.text();
}

}  // namespace ptec
