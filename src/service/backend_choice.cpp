#include "service/backend_choice.h"

#include "backends/definition_list.h"

namespace ptec {

BackendChoice::BackendChoice() : offered_(listedDefinitions()) { name = offered_.front().name; }

std::vector<std::string_view> BackendChoice::offeredNames() const {
  std::vector<std::string_view> names;
  for (const BackendDefinition& definition : offered_) names.push_back(definition.name);
  return names;
}

Options BackendChoice::backendOptions() {
  Options rows;
  for (const BackendDefinition& definition : offered_) {
    for (const Option& declared : definition.options) {
      Option& row = rows.emplace_back(declared);
      row.backend = definition.name;
      GivenOption given{definition.name, row.flag()};
      row.field.store = [this, given, store = declared.field.store](const std::string& key, const OptionValue& value) {
        store(key, value);
        given_.push_back(given);
      };
    }
  }
  return rows;
}

const BackendDefinition& BackendChoice::chosen() const {
  auto found = std::ranges::find(offered_, name, &BackendDefinition::name);
  require(found != offered_.end(), Code::Usage, "there is no backend `{}`; the backends are {}", name,
          join(offeredNames()));
  return *found;
}

void BackendChoice::applyTo(ConvertOptions& options) const {
  const BackendDefinition& definition = chosen();
  for (const GivenOption& given : given_)
    require(given.backend == name, Code::Usage, "only --backend {} takes {}", given.backend, given.flag);
  options.targets = definition.fixedTargets;
  options.configuredTarget = definition.makeTarget ? definition.makeTarget() : nullptr;
  if (options.configuredTarget) options.targets.insert(options.targets.begin(), options.configuredTarget.get());
}

std::span<const std::string_view> backendNames() {
  static const std::vector<std::string_view> kNames = BackendChoice().offeredNames();
  return kNames;
}

std::vector<const Target*> targetsOf(std::string_view backend) {
  // Callers keep the pointers, so these targets last as long as the process.
  static const auto kDefaultTargets = [] {
    std::map<std::string_view, std::unique_ptr<Target>> targets;
    for (const BackendDefinition& definition : listedDefinitions()) {
      if (definition.makeTarget) targets[definition.name] = definition.makeTarget();
    }
    return targets;
  }();
  BackendChoice choice;
  choice.name = backend;
  std::vector<const Target*> targets = choice.chosen().fixedTargets;
  if (kDefaultTargets.contains(backend)) targets.insert(targets.begin(), kDefaultTargets.at(backend).get());
  return targets;
}

void ConvertOptions::useBackend(std::string_view backend, const CompileOptions& settings) {
  BackendChoice choice;
  choice.name = backend;
  Options rows = choice.backendOptions();
  std::string_view chosen = choice.chosen().name;
  for (const auto& [name, text] : settings) {
    auto row = std::ranges::find(rows, format("--{}-{}", chosen, name), &Option::flag);
    require(row != rows.end(), Code::Usage, "the backend {} has no option `{}`", backend, name);
    setFromText(*row, text);
  }
  choice.applyTo(*this);
  // Callers may copy `targets` out of options that they did not configure.
  if (settings.empty()) targets = targetsOf(backend);
}

}  // namespace ptec
