// The families of models. To add one, write a function that reads its settings, and add a row to `kFamilies`.
// Defaults are those of transformers' configuration classes.
#include <cmath>

#include "llm/checkpoint/architecture.h"

namespace ptec::llm {
namespace {

Activation activationNamed(std::string_view name) {
  if (name == "silu" || name == "swish") return Activation::Silu;
  if (name == "gelu") return Activation::Gelu;
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::GeluTanh;
  if (name == "relu") return Activation::Relu;
  refuseConfig(format("the activation `{}`, which ptec does not implement", name));
}

/// What a family takes for a key that config.json leaves out. A size of 0 follows from the others.
struct Defaults {
  int64_t keyHeads = 0, headWidth = 0, trainedContext = 0;
  double normEpsilon = 1e-6;
  bool tiesEmbeddings = false;
};

/// What all families have. No layer slides yet.
Architecture decoder(Config& config, const Defaults& defaults) {
  constexpr int64_t kMostLayers = 512;
  Architecture model{.vocabulary = config.size("vocab_size"),
                     .width = config.size("hidden_size"),
                     .mlpWidth = config.size("intermediate_size"),
                     .heads = config.size("num_attention_heads"),
                     .trainedContext = config.size("max_position_embeddings", defaults.trainedContext),
                     .activation = activationNamed(config.text("hidden_act", "silu")),
                     .normEpsilon = config.number("rms_norm_eps", defaults.normEpsilon),
                     .tiesEmbeddings = config.flag("tie_word_embeddings", defaults.tiesEmbeddings)};
  bool takesDefaultKeyHeads = defaults.keyHeads > 0 && !config.has("num_key_value_heads");
  model.keyHeads = config.size("num_key_value_heads", takesDefaultKeyHeads ? defaults.keyHeads : model.heads);
  model.headWidth = config.size("head_dim", defaults.headWidth > 0 ? defaults.headWidth : model.width / model.heads);
  require(model.headWidth > 0 && model.heads % model.keyHeads == 0, Code::Format,
          "config.json has {} heads of width {} over {} heads of keys, which cannot be; download that file again",
          model.heads, model.headWidth, model.keyHeads);
  model.attentionScale = 1 / std::sqrt(static_cast<double>(model.headWidth));
  int64_t layers = config.size("num_hidden_layers");
  require(layers <= kMostLayers, Code::Unsupported, "config.json has {} layers, and the limit is {}", layers,
          kMostLayers);
  model.slides.resize(layers);
  return model;
}

/// 0 if config.json sets it to null.
int64_t windowOf(Config& config, int64_t fallback) {
  return config.size("sliding_window", config.has("sliding_window") ? 0 : fallback);
}

void slideEverywhere(Architecture& model, int64_t window) {
  model.window = window;
  model.slides.assign(model.slides.size(), window > 0);
}

/// Where config.json lists the kind of each layer, that has the last word.
void readLayerTypes(Config& config, Architecture& model) {
  if (Json listed = config["layer_types"]) {
    std::vector<Json> types = listed.items();
    require(types.size() == model.slides.size(), Code::Format,
            "config.json has {} `layer_types` for {} layers; download that file again", types.size(),
            model.slides.size());
    for (size_t layer = 0; layer < types.size(); ++layer) {
      model.slides[layer] = types[layer].string() == "sliding_attention";
      if (!model.slides[layer] && types[layer].string() != "full_attention")
        refuseConfig(format("`{}` among its `layer_types`, which ptec does not implement", types[layer].string()));
    }
  }
  require(model.window > 0 || std::ranges::count(model.slides, true) == 0, Code::Format,
          "config.json has layers with sliding attention, but no `sliding_window`; download that file again");
}

Architecture llama(Config& config) {
  Architecture model = decoder(config, {.trainedContext = 2048});
  model.rope = readRope(config, model.headWidth);
  model.hasQkvBias = model.hasOutputBias = config.flag("attention_bias", false);
  model.hasMlpBias = config.flag("mlp_bias", false);
  return model;
}

Architecture mistral(Config& config) {
  Architecture model = decoder(config, {.keyHeads = 8, .trainedContext = 131072});
  model.rope = readRope(config, model.headWidth);
  slideEverywhere(model, windowOf(config, 4096));
  return model;
}

Architecture qwen(Config& config, int64_t defaultHeadWidth) {
  Architecture model = decoder(config, {.keyHeads = 32, .headWidth = defaultHeadWidth, .trainedContext = 32768});
  model.rope = readRope(config, model.headWidth);
  int64_t window = windowOf(config, 4096);
  model.window = config.flag("use_sliding_window", false) ? window : 0;
  Json fullLayers = config["max_window_layers"];
  for (int64_t layer = 0; layer < std::ssize(model.slides); ++layer)
    model.slides[layer] = model.window > 0 && layer >= (fullLayers ? fullLayers.integer() : 28);
  readLayerTypes(config, model);
  return model;
}

Architecture qwen2(Config& config) {
  Architecture model = qwen(config, /*defaultHeadWidth=*/0);
  model.hasQkvBias = true;
  return model;
}

Architecture qwen3(Config& config) {
  Architecture model = qwen(config, /*defaultHeadWidth=*/128);
  model.hasQkvBias = model.hasOutputBias = config.flag("attention_bias", false);
  model.normalizesHeads = true;
  return model;
}

Architecture gemma3(Config& config) {
  Architecture model =
      decoder(config, {.keyHeads = 4, .headWidth = 256, .trainedContext = 131072, .tiesEmbeddings = true});
  std::tie(model.rope, model.slidingRope) = readRopeByLayerType(config, model.headWidth);
  model.window = windowOf(config, 4096);
  int64_t period = config.size("sliding_window_pattern", 6);
  for (int64_t layer = 0; layer < std::ssize(model.slides); ++layer) model.slides[layer] = (layer + 1) % period != 0;
  readLayerTypes(config, model);
  model.activation = activationNamed(config.text("hidden_activation", "gelu_pytorch_tanh"));
  model.attentionScale = 1 / std::sqrt(config.number("query_pre_attn_scalar", 256));
  model.embeddingScale = std::sqrt(static_cast<double>(model.width));
  model.logitCap = config.number("final_logit_softcapping", 0);
  model.hasQkvBias = model.hasOutputBias = config.flag("attention_bias", false);
  model.normalizesHeads = model.normalizesResults = model.storesGainsLessOne = true;
  return model;
}

Architecture phi3(Config& config) {
  Architecture model = decoder(config, {.trainedContext = 4096, .normEpsilon = 1e-5});
  model.rope = readPartialRope(config, model.headWidth, model.trainedContext);
  slideEverywhere(model, windowOf(config, 0));
  model.fusesMatrices = true;
  return model;
}

struct Family {
  std::string_view modelType;
  Architecture (*read)(Config&);
};

constexpr Family kFamilies[] = {{"llama", llama}, {"mistral", mistral},    {"qwen2", qwen2},
                                {"qwen3", qwen3}, {"gemma3_text", gemma3}, {"phi3", phi3}};

/// The same family also serves classifiers and embedders, whose last layer is no head for tokens.
void requireTextGeneration(Config& config) {
  for (Json name : config["architectures"].items()) {
    if (!name.string().ends_with("ForCausalLM"))
      refuseConfig(format("the architecture `{}`, which does not generate text", name.string()));
  }
}

}  // namespace

Architecture architectureOf(Config& config) {
  // MLX writes the second.
  require(!config["quantization_config"] && !config["quantization"], Code::Unsupported,
          "config.json has a `quantization_config`, so this checkpoint is quantized already; convert the original with "
          "--quantize");
  std::string_view type = config.text("model_type", "(none)");
  const Family* family = std::ranges::find(kFamilies, type, &Family::modelType);
  if (family == std::end(kFamilies)) {
    refuseConfig(format("the model_type `{}`, and ptec converts only {} from a checkpoint", type,
                        join(kFamilies, ", ", [](const Family& known) { return std::string(known.modelType); })));
  }
  requireTextGeneration(config);
  Architecture model = family->read(config);
  config.refuseUnread();
  return model;
}

}  // namespace ptec::llm
