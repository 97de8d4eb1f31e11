#include "llm/checkpoint/folder_files.h"
#include "llm/runner_methods.h"
#include "ptec/runtime/metadata.h"

namespace ptec {
namespace {

/// As in transformers, those of the generation config come first.
std::vector<Arg> stopTokensIn(const Folder& folder) {
  for (const char* file : {"generation_config.json", "config.json"}) {
    if (!folder.has(file)) continue;
    JsonDocument document = llm::readJsonIn(folder, file);
    Json stops = document.root().find("eos_token_id");
    std::vector<Arg> tokens;
    for (Json token : stops.isArray() || !stops ? stops.items() : std::vector{stops})
      tokens.emplace_back(token.integer());
    if (!tokens.empty()) return tokens;
  }
  return {};
}

std::vector<Type> userInputsOf(const Method& method) {
  std::vector<Type> types;
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    if (method.inputs[i].role == Role::User) types.push_back(method.graph->inputs[i]->type);
  }
  return types;
}

int64_t exportedCacheLength(const Method& method) {
  int64_t longest = 0;
  for (const Input& input : method.inputs) {
    if (input.data && input.name.starts_with(runner_methods::kExportedKeyCache) && input.data->type().rank() == 4)
      longest = std::max(longest, input.data->type().size(2).fixed());
  }
  return longest;
}

}  // namespace

GenerationSupport prepareForGeneration(const Method& method, CacheLimits cache, const Folder& folder,
                                       WriteOptions& options) {
  std::vector<Type> inputs = userInputsOf(method);
  bool usesCache = inputs.size() == 2;
  require((usesCache || inputs.size() == 1) && isInteger(inputs[0].dtype) && inputs[0].rank() == 2, Code::Unsupported,
          "a language model takes tokens as int64[1, n] and then their positions, but `{}` takes {}", method.name,
          join(inputs));
  int64_t chunk = inputs[0].size(1).upperBound();
  int64_t held = usesCache ? exportedCacheLength(method) : chunk;
  if (cache.maxContext == 0) cache.maxContext = held;
  require(cache.maxContext > 0, Code::Usage, "say with --max-context N how many tokens this model's cache holds");
  require(held == 0 || cache.maxContext <= held, Code::Usage,
          "this model was exported for {} tokens, so --max-context cannot be {}", held, cache.maxContext);

  auto& methods = options.constantMethods;
  methods[runner_methods::kMaxChunk] = {std::min(chunk, cache.maxContext)};
  methods[runner_methods::kMaxContext] = {cache.maxContext};
  methods[runner_methods::kUsesCache] = {usesCache};
  methods[runner_methods::kTakesChunks] = {chunk > 1};
  if (cache.maxRewind > 0) methods[runner_methods::kMaxRewind] = {cache.maxRewind};
  if (std::vector<Arg> stops = stopTokensIn(folder); !stops.empty()) methods[runner_methods::kStopTokens] = stops;

  if (!folder.has("tokenizer.json")) return {cache.maxContext};
  for (std::string_view name : kTextFiles) {
    std::string file(name);
    if (!folder.has(file)) continue;
    std::string text = llm::readTextIn(folder, file);
    // A damaged file should be found now, not on the device.
    if (file.ends_with(".json")) JsonDocument(text, format("{} in {}", file, folder.name)).root();
    options.attachments[textFileKey(file)] = std::move(text);
  }
  return {.maxContext = cache.maxContext, .hasTokenizer = true};
}

}  // namespace ptec
