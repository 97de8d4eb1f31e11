// Traces a decoder-only transformer. Its modules and weights have the names that transformers gives them.
#include "llm/checkpoint/folder_files.h"
#include "llm/checkpoint/kv_cache.h"
#include "llm/checkpoint/weights.h"

namespace ptec {
namespace llm {
namespace {

/// The cosines and sines for a call's tokens, as [token, 1, element].
struct Rotation {
  Traced cosines, sines;
};

Rotation rotationAt(Traced positions, const Rope& rope) {
  std::vector<float> twice = rope.frequencies;
  twice.insert(twice.end(), rope.frequencies.begin(), rope.frequencies.end());
  Traced frequencies =
      positions.tracer().constant(OwnedTensor::copyOf({DType::F32, {std::ssize(twice)}, twice.data()}));
  Traced angles = positions.op("to.dtype", DType::F32).op("view", Shape{-1, 1, 1}) * frequencies;
  if (rope.amplitude == 1) return {angles.op("cos"), angles.op("sin")};
  return {angles.op("cos") * rope.amplitude, angles.op("sin") * rope.amplitude};
}

Traced rotate(Traced heads, const Rotation& rotation) {
  auto part = [](Traced x, int64_t first, int64_t end) { return x.op("slice.Tensor", -1, first, end); };
  auto joined = [&](const TracedList& parts) { return heads.tracer().op("cat", parts, -1); };
  int64_t width = heads.size(-1).fixed(), turning = rotation.cosines.size(-1).fixed();
  Traced x = turning == width ? heads : part(heads, 0, turning);
  Traced quarterTurned = joined({-part(x, turning / 2, turning), part(x, 0, turning / 2)});
  Traced kept = x * rotation.cosines;
  Traced turned = kept + quarterTurned * rotation.sines;
  return turning == width ? turned : joined({turned, part(heads, turning, width)});
}

class Decoder {
 public:
  Decoder(const Architecture& model, Weights& weights, const CheckpointOptions& options, const OpTable& ops)
      : model_(model), weights_(weights), options_(options), tracer_(ops) {}

  TracedCheckpoint trace() {
    Sym count = tracer_.dim("tokens", {1, std::min(kMostTokensAtOnce, options_.maxContext)});
    Traced tokens = tracer_.input("tokens", {DType::I64, {1, count}});
    Traced start = tracer_.input("position", {DType::I64, {1}});
    preparePositions(start, count);

    tracer_.module = "model.embed_tokens";
    ConstantPtr stored = weights_.take("model.embed_tokens.weight", {model_.vocabulary, model_.width});
    Traced table = parameter("model.embed_tokens.weight", stored);
    Traced x = table.op("embedding", tokens);
    if (model_.embeddingScale != 1) x = x * model_.embeddingScale;
    for (size_t layer = 0; layer < model_.slides.size(); ++layer) x = block(layer, x);

    x = norm("model.norm", x);
    tracer_.module = "lm_head";
    Traced logits = isTiedTo(*stored) ? x.op("linear", table) : linear("lm_head", x, model_.vocabulary);
    if (model_.logitCap > 0) logits = (logits / model_.logitCap).op("tanh") * model_.logitCap;

    TracedCheckpoint traced{tracer_.finish(logits), {options_.maxContext, options_.maxContext}};
    traced.method.outputs[0].name = "logits";
    for (const auto& [slides, kind] : kinds_) {
      kind.cache.markUnreadBuffers(traced.method);
      traced.cache.maxRewind = std::min(traced.cache.maxRewind, kind.cache.maxRewind());
    }
    return traced;
  }

 private:
  /// What the layers that slide share, or those that do not.
  struct LayerKind {
    Rotation rotation;
    KvCache cache;
  };

  void preparePositions(Traced start, const Sym& count) {
    tracer_.module = "model";
    Traced positions = start + tracer_.op("arange", count);
    Traced fits = (positions >= 0).op("logical_and", positions < options_.maxContext);
    fits.op("all").ops("_assert_async.msg",
                       format("positions are from 0 to {}, as set by --max-context", options_.maxContext - 1));
    Traced first = start.op("view", Shape{});
    for (bool slides : model_.slides) {
      if (kinds_.contains(slides)) continue;
      const Rope& rope = slides && model_.slidingRope ? *model_.slidingRope : model_.rope;
      int64_t window = slides ? model_.window : options_.maxContext;
      kinds_.emplace(slides, LayerKind{rotationAt(positions, rope), {model_, options_, window, first, positions}});
    }
  }

  /// Some checkpoints store a tied head too. As in transformers, it counts only if it differs from the table.
  bool isTiedTo(const Constant& table) {
    if (!model_.tiesEmbeddings || !weights_.contains("lm_head.weight")) return model_.tiesEmbeddings;
    ConstantPtr head = weights_.take("lm_head.weight", {model_.vocabulary, model_.width});
    return head->type() == table.type() && head->load().data.text() == table.load().data.text();
  }

  /// 16-bit weights compute in float32, and stay narrow in the file.
  Traced parameter(const std::string& name, const ConstantPtr& stored) {
    return tracer_.parameter(name, stored).op("to.dtype", DType::F32);
  }

  Traced weight(const std::string& name, const Dims& sizes) { return parameter(name, weights_.take(name, sizes)); }

  Traced linear(const std::string& path, Traced x, int64_t width, bool hasBias = false) {
    tracer_.module = path;
    Traced matrix = weight(path + ".weight", {width, x.size(-1).fixed()});
    return x.op("linear", matrix, hasBias ? weight(path + ".bias", {width}) : Arg());
  }

  struct Projection {
    std::string_view name;
    int64_t width;
  };

  /// Layers that read the same input. In some families their matrices are stored as one, under `fusedName`.
  TracedList project(const std::string& path, Traced x, std::string_view fusedName,
                     std::initializer_list<Projection> layers, bool hasBias) {
    int64_t total = 0, first = 0;
    for (const Projection& layer : layers) total += layer.width;
    TracedList results;
    for (const auto& [name, width] : layers) {
      if (!model_.fusesMatrices) {
        results.push_back(linear(format("{}.{}", path, name), x, width, hasBias));
        continue;
      }
      tracer_.module = format("{}.{}", path, fusedName);
      ConstantPtr rows = weights_.takeRows(tracer_.module + ".weight", {total, x.size(-1).fixed()}, first, width);
      results.push_back(x.op("linear", parameter(format("{}.{}.weight", path, name), rows)));
      first += width;
    }
    return results;
  }

  Traced norm(const std::string& path, Traced x) {
    tracer_.module = path;
    Traced gains = weight(path + ".weight", {x.size(-1).fixed()});
    return x.op("rms_norm", Shape{x.size(-1)}, model_.storesGainsLessOne ? gains + 1 : gains, model_.normEpsilon);
  }

  Traced attention(const std::string& path, Traced x, LayerKind& kind) {
    int64_t queryWidth = model_.heads * model_.headWidth, keyWidth = model_.keyHeads * model_.headWidth;
    TracedList projected = project(
        path, x, "qkv_proj", {{"q_proj", queryWidth}, {"k_proj", keyWidth}, {"v_proj", keyWidth}}, model_.hasQkvBias);
    tracer_.module = path;
    for (Traced& rows : projected)
      rows = rows.op("view", Shape{1, x.size(1), rows.size(-1).fixed() / model_.headWidth, model_.headWidth});
    Traced queries = model_.normalizesHeads ? norm(path + ".q_norm", projected[0]) : projected[0];
    Traced keys = model_.normalizesHeads ? norm(path + ".k_norm", projected[1]) : projected[1];
    tracer_.module = path;
    queries = rotate(queries, kind.rotation);
    keys = rotate(keys, kind.rotation);
    Traced attended = kind.cache.attend(path, queries, keys, projected[2]);
    return linear(path + ".o_proj", attended.op("flatten.using_ints", 2), model_.width, model_.hasOutputBias);
  }

  Traced activate(Traced x) const {
    switch (model_.activation) {
      case Activation::Silu: return x.op("silu");
      case Activation::Gelu: return x.op("gelu");
      case Activation::GeluTanh: return x.op("gelu", "tanh");
      case Activation::Relu: break;
    }
    return x.op("relu");
  }

  Traced mlp(const std::string& path, Traced x) {
    TracedList projected = project(path, x, "gate_up_proj",
                                   {{"gate_proj", model_.mlpWidth}, {"up_proj", model_.mlpWidth}}, model_.hasMlpBias);
    tracer_.module = path;
    return linear(path + ".down_proj", activate(projected[0]) * projected[1], model_.width, model_.hasMlpBias);
  }

  Traced block(size_t layer, Traced x) {
    std::string path = format("model.layers.{}", layer);
    auto add = [&](Traced change) {
      tracer_.module = path;
      x = x + change;
    };
    Traced attended =
        attention(path + ".self_attn", norm(path + ".input_layernorm", x), kinds_.at(model_.slides[layer]));
    add(model_.normalizesResults ? norm(path + ".post_attention_layernorm", attended) : attended);
    // From here on no token reads another, and only the last one's logits are wanted.
    if (layer + 1 == model_.slides.size()) x = x.op("select.int", 1, -1);
    const char* beforeMlp = model_.normalizesResults ? ".pre_feedforward_layernorm" : ".post_attention_layernorm";
    Traced mixed = mlp(path + ".mlp", norm(path + beforeMlp, x));
    add(model_.normalizesResults ? norm(path + ".post_feedforward_layernorm", mixed) : mixed);
    return x;
  }

  const Architecture& model_;
  Weights& weights_;
  CheckpointOptions options_;
  Tracer tracer_;
  /// By whether they slide.
  std::map<bool, LayerKind> kinds_;
};

void requireConfig(const Folder& folder) {
  if (folder.has("config.json")) return;
  for (const std::string& file : folder.files) {
    require(!file.ends_with(".gguf"), Code::Unsupported,
            "{} holds the GGUF file {}, which ptec does not read; give the folder of the original checkpoint, and use "
            "--quantize",
            folder.name, file);
  }
  require(!folder.has("adapter_config.json"), Code::Unsupported,
          "{} holds an adapter, not a whole model; merge it with PEFT's `merge_and_unload`, and save that",
          folder.name);
  fail(Code::Io,
       "{} has no config.json, so it is no checkpoint; give the folder that holds that file, or a .pt2 archive",
       folder.name);
}

}  // namespace
}  // namespace llm

TracedCheckpoint traceCheckpoint(const Folder& folder, const CheckpointOptions& options, const OpTable& ops) {
  constexpr int64_t kUsualContext = 2048;
  llm::requireConfig(folder);
  JsonDocument document = llm::readJsonIn(folder, "config.json");
  llm::Config config(document.root());
  llm::Architecture model = llm::architectureOf(config);

  CheckpointOptions chosen = options;
  if (chosen.maxContext == 0)
    chosen.maxContext = std::min({kUsualContext, model.trainedContext, model.rope.longestContext});
  require(chosen.maxContext >= 2, Code::Usage, "--max-context must be at least 2");
  require(chosen.maxContext <= model.rope.longestContext, Code::Unsupported,
          "beyond {0} tokens this model's `longrope` turns all earlier keys again, which ptec does not implement; give "
          "a --max-context of at most {0}",
          model.rope.longestContext);

  llm::Weights weights(folder);
  TracedCheckpoint traced = llm::Decoder(model, weights, chosen, ops).trace();
  weights.refuseUntaken();
  return traced;
}

}  // namespace ptec
