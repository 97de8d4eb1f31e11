// What tells one decoder-only transformer from another.
#pragma once

#include "llm/checkpoint/config.h"
#include "llm/checkpoint/rope.h"

namespace ptec::llm {

enum class Activation : uint8_t { Silu, Gelu, GeluTanh, Relu };

struct Architecture {
  int64_t vocabulary = 0, width = 0, mlpWidth = 0;
  int64_t heads = 0, keyHeads = 0, headWidth = 0;
  int64_t trainedContext = 0;

  /// For each layer, whether a token sees only the last `window` tokens, itself included.
  std::vector<bool> slides;
  int64_t window = 0;
  Rope rope;
  /// For the layers that slide, if they have their own.
  std::optional<Rope> slidingRope;

  Activation activation = Activation::Silu;
  double normEpsilon = 0, attentionScale = 0, embeddingScale = 1;
  /// The logits are squeezed smoothly into this range, unless it is 0.
  double logitCap = 0;

  bool tiesEmbeddings = false;
  bool hasQkvBias = false, hasOutputBias = false, hasMlpBias = false;
  /// The queries, keys and values share one stored matrix, and so do the gate and the layer beside it.
  bool fusesMatrices = false;
  /// Each head of the queries and keys has a norm.
  bool normalizesHeads = false;
  /// Attention and the MLP have a norm after them as well as before.
  bool normalizesResults = false;
  /// A norm stores its gains less 1.
  bool storesGainsLessOne = false;
};

/// Refuses a family that families.cpp lacks, and settings that its family does not read.
Architecture architectureOf(Config& config);

}  // namespace ptec::llm
