#pragma once

#include <map>
#include <optional>
#include <set>

#include "support/json.h"

namespace ptec::llm {

/// An object of config.json. It remembers what has been read, so that no setting is ignored by accident.
class Config {
 public:
  explicit Config(Json object);

  /// Whether the key is there, even as null.
  bool has(std::string_view key) const { return fields_.contains(key); }
  /// Null if the key is absent.
  Json operator[](std::string_view key);

  /// A positive integer. Without `fallback`, the key must be there.
  int64_t size(std::string_view key, std::optional<int64_t> fallback = {});
  /// A positive number.
  double number(std::string_view key, std::optional<double> fallback = {});
  bool flag(std::string_view key, bool fallback);
  std::string_view text(std::string_view key, std::string_view fallback);

  /// Refuses a key that nothing has read, if it is set and its name says that it bears on the answer.
  void refuseUnread() const;

 private:
  std::map<std::string_view, Json> fields_;
  std::set<std::string_view> read_;
};

/// `what` completes "config.json has ...". The error points to `torch.export` as the next step.
[[noreturn]] void refuseConfig(const std::string& what);

}  // namespace ptec::llm
