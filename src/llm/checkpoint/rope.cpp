#include "llm/checkpoint/rope.h"

#include <numbers>

#include "support/math.h"

namespace ptec::llm {
namespace {

constexpr double kUsualBase = 10'000;

/// They are rounded where transformers rounds them, since a late position multiplies each difference.
std::vector<float> plainFrequencies(double base, int64_t width) {
  if (width <= 0 || width % 2 != 0)
    refuseConfig(format("a rotary embedding of {} elements, which are no pairs", width));
  std::vector<float> frequencies;
  for (int64_t i = 0; i < width; i += 2)
    frequencies.push_back(1 / static_cast<float>(math::pow(base, static_cast<float>(i) / static_cast<float>(width))));
  return frequencies;
}

/// Slows the pairs that turn only a few times in the original context, and keeps the fast ones.
void stretchAsLlama3(Config& parameters, std::vector<float>& frequencies) {
  double factor = parameters.number("factor"), context = parameters.number("original_max_position_embeddings");
  double fewTurns = parameters.number("low_freq_factor"), manyTurns = parameters.number("high_freq_factor");
  for (float& frequency : frequencies) {
    double turns = context * frequency / (2 * std::numbers::pi);
    if (turns > manyTurns) continue;
    double kept = turns <= fewTurns ? 0 : (turns - fewTurns) / (manyTurns - fewTurns);
    frequency = static_cast<float>((1 - kept) * frequency / factor + kept * frequency);
  }
}

std::string_view typeOf(Config& parameters) { return parameters.text("rope_type", parameters.text("type", "default")); }

Rope ropeOf(Config parameters, double defaultBase, int64_t width) {
  Rope rope{plainFrequencies(parameters.number("rope_theta", defaultBase), width)};
  std::string_view type = typeOf(parameters);
  if (type == "linear") {
    for (float& frequency : rope.frequencies) frequency /= static_cast<float>(parameters.number("factor"));
  } else if (type == "llama3") {
    stretchAsLlama3(parameters, rope.frequencies);
  } else if (type != "default") {
    refuseConfig(format("`rope_scaling` or `rope_parameters` of the type `{}`, which ptec does not implement", type));
  }
  parameters.refuseUnread();
  return rope;
}

Config parametersIn(Config& config) {
  Json older = config["rope_scaling"], newer = config["rope_parameters"];
  return Config(older.items().empty() ? newer : older);
}

}  // namespace

Rope readRope(Config& config, int64_t headWidth) {
  Config parameters = parametersIn(config);
  for (Config* place : {&config, &parameters}) {
    if (place->number("partial_rotary_factor", 1) != 1)
      refuseConfig("`partial_rotary_factor`, which ptec does not implement for this family");
  }
  return ropeOf(parameters, config.number("rope_theta", kUsualBase), headWidth);
}

std::pair<Rope, Rope> readRopeByLayerType(Config& config, int64_t headWidth) {
  Config byType(config["rope_parameters"]);
  Json older = config["rope_scaling"];
  if (older && byType.has("full_attention")) refuseConfig("both `rope_scaling` and `rope_parameters`");
  std::pair ropes{
      ropeOf(Config(older ? older : byType["full_attention"]), config.number("rope_theta", 1'000'000), headWidth),
      ropeOf(Config(byType["sliding_attention"]), config.number("rope_local_base_freq", kUsualBase), headWidth)};
  byType.refuseUnread();
  return ropes;
}

Rope readPartialRope(Config& config, int64_t headWidth, int64_t trainedContext) {
  Config parameters = parametersIn(config);
  double share = parameters.number("partial_rotary_factor", config.number("partial_rotary_factor", 1));
  if (share > 1) refuseConfig("a `partial_rotary_factor` above 1");
  auto width = static_cast<int64_t>(static_cast<double>(headWidth) * share);
  double base = parameters.number("rope_theta", config.number("rope_theta", kUsualBase));
  std::string_view type = typeOf(parameters);
  // The last two are older names of the first.
  if (type != "longrope" && type != "su" && type != "yarn") return ropeOf(parameters, base, width);

  Rope rope{.frequencies = plainFrequencies(base, width),
            .longestContext = config.size("original_max_position_embeddings", 4096)};
  std::vector<Json> factors = parameters["short_factor"].items();
  require(factors.size() == rope.frequencies.size(), Code::Format,
          "`short_factor` in config.json must have {} numbers, not {}", rope.frequencies.size(), factors.size());
  for (size_t i = 0; i < factors.size(); ++i) rope.frequencies[i] /= static_cast<float>(factors[i].number());
  auto original = static_cast<double>(rope.longestContext);
  double stretch = parameters.number("factor", static_cast<double>(trainedContext) / original);
  rope.amplitude =
      parameters.number("attention_factor", stretch <= 1 ? 1 : std::sqrt(1 + math::log(stretch) / math::log(original)));
  parameters.refuseUnread();
  return rope;
}

}  // namespace ptec::llm
