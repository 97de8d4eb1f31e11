#include "llm/checkpoint/config.h"

#include <algorithm>
#include <cmath>

namespace ptec::llm {
namespace {

/// Checkpoints also carry the notes of training tools, so a key that is merely unknown is no reason to refuse one.
constexpr std::string_view kWordsOfComputing[] = {
    "act",     "activation", "alibi",   "attention", "attn",        "bias",       "clip", "expert",
    "experts", "layer",      "logit",   "moe",       "mrope",       "multiplier", "norm", "rope",
    "rotary",  "scale",      "scaling", "sliding",   "softcapping", "window"};

/// These matter only in training, or choose between ways to the same answer.
bool leavesAnswerAlone(std::string_view key) {
  return key.starts_with('_') || key.ends_with("dropout") || key == "attn_implementation" || key == "full_attn_mod" ||
         key == "use_flash_attention" || key.starts_with("output_");
}

bool bearsOnAnswer(std::string_view key) {
  auto isComputing = [](std::string_view word) { return std::ranges::count(kWordsOfComputing, word) > 0; };
  return !leavesAnswerAlone(key) && std::ranges::any_of(split(key, "_"), isComputing);
}

}  // namespace

Config::Config(Json object) {
  for (Json field : object.items()) fields_[field.key()] = field;
}

Json Config::operator[](std::string_view key) {
  auto found = fields_.find(key);
  if (found == fields_.end()) return {};
  read_.insert(found->first);
  return found->second;
}

int64_t Config::size(std::string_view key, std::optional<int64_t> fallback) {
  constexpr int64_t kLargest = 1 << 24;
  double value = number(key, fallback);
  require(value == std::floor(value) && value <= kLargest, Code::Format,
          "`{}` in config.json must be a whole number up to {}, not {}", key, kLargest, value);
  return static_cast<int64_t>(value);
}

double Config::number(std::string_view key, std::optional<double> fallback) {
  Json field = (*this)[key];
  if (!field && fallback) return *fallback;
  require(static_cast<bool>(field), Code::Format, "config.json has no `{}`; download that file again", key);
  require(field.number() > 0 && std::isfinite(field.number()), Code::Format,
          "`{}` in config.json must be a positive number, not {}", key, field.number());
  return field.number();
}

bool Config::flag(std::string_view key, bool fallback) {
  Json field = (*this)[key];
  return field ? field.boolean() : fallback;
}

std::string_view Config::text(std::string_view key, std::string_view fallback) {
  Json field = (*this)[key];
  return field ? field.string() : fallback;
}

void Config::refuseUnread() const {
  for (const auto& [key, field] : fields_) {
    bool isSet = field && (!field.isBoolean() || field.boolean());
    if (isSet && !read_.contains(key) && bearsOnAnswer(key))
      refuseConfig(format("`{}`, which ptec does not implement for this family", key));
  }
}

void refuseConfig(const std::string& what) {
  Error error(Code::Unsupported, format("config.json has {}", what));
  error.notes = {"Export the model with torch.export and transformers' cache wrapper, and convert that with",
                 "  ptec convert model.pt2 --tokenizer FOLDER -o model.pte", "docs/language-models.md shows how."};
  throw error;
}

}  // namespace ptec::llm
