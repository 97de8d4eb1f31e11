#include "llm/generation/generation_options.h"
#include "service/option_table.h"

namespace ptec {
namespace {

void writeOption(JsonWriter& out, const Option& option) {
  constexpr std::array kKinds{"flag", "integer", "number", "text", "sizes", "file"};
  constexpr std::array kArities{"one", "list", "by-name"};
  out.field("flag", option.flag());
  if (!option.backend.empty()) out.field("backend", option.backend);
  out.field("name", option.plural.empty() ? option.name : option.plural);
  out.field("kind", kKinds[static_cast<size_t>(option.field.kind)]);
  out.field("arity", kArities[static_cast<size_t>(option.field.arity)]);
  if (!option.placeholder.empty()) out.field("placeholder", option.placeholder);
  if (option.field.kind == OptionKind::Integer || option.field.kind == OptionKind::Number) out.field("min", option.min);
  if (option.max != INT64_MAX) out.field("max", option.max);
  if (!option.choices.empty()) out.key("choices").array(option.choices);
  if (!option.suggestions.empty()) out.key("suggestions").array(option.suggestions);
  if (option.commandLineUnit != 1) out.field("command_line_unit", option.commandLineUnit);
  if (option.isNativeOnly) out.field("native_only", option.isNativeOnly);
  out.field("help", option.help);
}

template <class Request>
void writeOptionsOf(JsonWriter& out) {
  Request request;
  out.objects(optionsOf(request), [&](const Option& option) { writeOption(out, option); });
}

void writeBackend(JsonWriter& out, const BackendDefinition& definition) {
  out.field("name", definition.name);
  out.field("summary", definition.summary);
  out.key("delegates").array(targetsOf(definition.name), [&](const Target* target) { out.value(target->id()); });
  if (!definition.device.empty()) out.field("device", definition.device);
}

}  // namespace

std::string describeOptions() {
  BackendChoice backends;
  JsonWriter out;
  out.object([&] {
    out.key("requests").object([&] {
      writeOptionsOf<ConvertRequest>(out.key("convert"));
      writeOptionsOf<InspectRequest>(out.key("inspect"));
      writeOptionsOf<VerifyRequest>(out.key("verify"));
      writeOptionsOf<LoadOptions>(out.key("load"));
      writeOptionsOf<RunRequest>(out.key("run"));
      writeOptionsOf<BenchRequest>(out.key("bench"));
      writeOptionsOf<GenerateOptions>(out.key("generate"));
    });
    out.key("backends").objects(backends.offered(), [&](const auto& backend) { writeBackend(out, backend); });
  });
  return out.text();
}

}  // namespace ptec
