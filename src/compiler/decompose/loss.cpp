// Losses.
#include <numbers>

#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

/// Numbered as in PyTorch.
enum Reduction : uint8_t { None, Mean, Sum };

Val total(Val x) { return x.sum(dimsFrom(x, 0)); }

Val reduced(const Call& c, Val losses) {
  if (c.integer("reduction") == None) return losses;
  return c.integer("reduction") == Sum ? total(losses) : losses.mean(dimsFrom(losses, 0));
}

template <Val (*each)(const Call&, Val, Val)>
Vals elementwise(Call& c) {
  return reduced(c, each(c, c.input(), c["target"]));
}

Val weighted(const Call& c, Val losses) { return c.has("weight") ? losses * c["weight"] : losses; }

Val squaredError(const Call&, Val x, Val y) { return (x - y).op("pow.Tensor_Scalar", 2); }
Val absoluteError(const Call&, Val x, Val y) { return (x - y).op("abs"); }

Val smoothAbsoluteError(const Call& c, Val x, Val y) {
  double beta = c.number("beta");
  return beta == 0 ? absoluteError(c, x, y) : x.op("ptec::huber", y, beta, 0.5 / beta, 1.0);
}

Val huber(const Call& c, Val x, Val y) { return x.op("ptec::huber", y, c.number("delta"), 0.5, c.number("delta")); }

Vals parabolaThenLine(Call& c) {
  Val gap = absoluteError(c, c.input(), c["target"]);
  double limit = c.number("limit");
  return where(gap < limit, gap * gap * c.number("curve"), (gap - limit / 2) * c.number("slope"));
}

Val binaryCrossEntropy(const Call& c, Val x, Val y) {
  constexpr double kLowestLog = -100;
  Val ofZeros = (y - 1) * (-x).op("log1p").op("clamp", kLowestLog);
  return weighted(c, ofZeros - y * x.op("log").op("clamp", kLowestLog));
}

Val crossEntropyOfLogits(const Call& c, Val x, Val y) {
  Val logarithm = x.op("log_sigmoid");
  if (c.has("pos_weight")) logarithm = logarithm * ((c["pos_weight"] - 1) * y + 1);
  return weighted(c, (1 - y) * x - logarithm);
}

Val divergence(const Call& c, Val x, Val y) {
  return c.flag("log_target") ? y.op("exp") * (y - x) : y.op("xlogy.Tensor", y) - y * x;
}

Val poisson(const Call& c, Val x, Val y) {
  Val losses = c.flag("log_input") ? x.op("exp") - y * x : x - y * (x + c["eps"]).op("log");
  if (!c.flag("full")) return losses;
  Val stirling = y * y.op("log") - y + 0.5 * (2 * std::numbers::pi * y).op("log");
  return losses + where(y <= 1, 0, stirling);
}

Val softMargin(const Call&, Val x, Val y) { return (-x * y).op("exp").op("log1p"); }

Val hinge(const Call& c, Val x, Val y) {
  return where(y.ne(1), (c["margin"] - x).op("relu"), 0) + where(y.ne(-1), x, 0);
}

Val marginRanking(const Call& c, Val x, Val y) { return (c["margin"] - y * (x - c["input2"])).op("relu"); }

Val cosineEmbedding(const Call& c, Val x, Val y) {
  constexpr double kEpsilon = 1e-12;
  auto squaredLength = [](Val v) { return (v * v).sum({-1}) + kEpsilon; };
  Val other = c["input2"];
  Val cosine = (x * other).sum({-1}) / (squaredLength(x) * squaredLength(other)).op("sqrt");
  return where(y.eq(1), 1 - cosine, where(y.eq(-1), (cosine - c["margin"]).op("relu"), 0));
}

Vals tripletMargin(Call& c) {
  auto distance = [&](std::string_view a, std::string_view b) {
    return c[a].op("pairwise_distance", c[b], c.arg("p"), c.arg("eps"));
  };
  Val negative = distance("anchor", "negative");
  if (c.flag("swap")) negative = negative.op("minimum", distance("positive", "negative"));
  return reduced(c, (c["margin"] + distance("anchor", "positive") - negative).op("relu"));
}

/// Scores as [samples, classes].
Val asSamples(Val x) { return x.view({x.rank() == 2 ? x.size(0) : 1, x.size(-1)}); }

Val multiMargin(const Call& c, Val x, Val y) {
  Val scores = asSamples(x);
  Val labels = y.view({scores.size(0), 1});
  Val excess = (c["margin"] - scores.op("gather", 1, labels) + scores).op("relu");
  if (c.number("p") == 2) excess = excess * excess;
  if (c.has("weight")) excess = excess * take(c["weight"].flatten(), 0, labels);
  Val losses = where(labels.eq(c.b.arange(scores.size(1))), 0, excess).mean({1});
  return y.rank() == 0 ? losses.squeeze(0) : losses;
}

/// Each sample's labels end at its first negative one.
Val multilabelMargin(const Call& c, Val x, Val y) {
  Val scores = asSamples(x);
  Val listed = (asSamples(y) < 0).to(DType::I64).op("cumsum", 1).eq(0).unsqueeze(2);
  Val labels = where(listed, asSamples(y).unsqueeze(2), 0);
  Val isLabel = (listed & labels.eq(c.b.arange(scores.size(1)))).op("any.dim", 1, /*keepdim=*/true);
  Val excess = (1 - scores.unsqueeze(2).op("gather", 1, labels) + scores.unsqueeze(1)).op("relu");
  Val losses = where(listed & ~isLabel, excess, 0).sum({1, 2}) / scores.size(1);
  return x.rank() == 2 ? losses : losses.squeeze(0);
}

int classDim(Val scores) { return scores.rank() == 1 ? 0 : 1; }

Val weightedByClass(const Call& c, Val scores) {
  return c.has("weight") && scores.rank() > 1 ? scores * perChannel(c["weight"], scores) : weighted(c, scores);
}

/// The loss, and the total weight of the labels that count. `smoothing` is the share that goes to all classes alike.
Vals negativeLogLikelihood(const Call& c, Val scores, double smoothing) {
  int dim = classDim(scores);
  Val target = c["target"].to(DType::I64);
  if (dim == 0) target = target.view({});
  Val counts = target.ne(c.sym("ignore_index"));
  Val labels = where(counts, target, 0);
  Val weights = c.has("weight") ? where(counts, take(c["weight"], 0, labels), 0) : counts.to(scores.dtype());
  Val losses = scores.op("gather", dim, labels.unsqueeze(dim)).squeeze(dim) * weights;
  if (smoothing > 0) losses = losses * (1 - smoothing) + weightedByClass(c, scores).mean({dim}) * smoothing;
  losses = where(counts, -losses, 0);
  bool unreduced = c.integer("reduction") == None && dim > 0;
  Val totalWeight = unreduced ? c.b.full({}, 0, scores.dtype()) : total(weights);
  return {c.integer("reduction") == Mean ? total(losses) / totalWeight : reduced(c, losses), totalWeight};
}

Vals likelihood(Call& c) { return wanted(c, negativeLogLikelihood(c, c.input(), 0)); }

Vals crossEntropy(Call& c) {
  int dim = classDim(c.input());
  Val scores = c.input().op("_log_softmax", dim, /*half_to_float=*/false);
  Val target = c["target"];
  double smoothing = c.number("label_smoothing");
  if (!isFloat(target.dtype())) return negativeLogLikelihood(c, scores, smoothing)[0];
  if (smoothing > 0) target = target * (1 - smoothing) + c.b.full({}, smoothing, scores.dtype()) / scores.size(dim);
  return reduced(c, -weightedByClass(c, scores * target).sum({dim}));
}

/// The chunks save memory in training, and do not change the loss. The other results are gradients.
Vals linearCrossEntropy(Call& c) {
  Val logits = c.input().op("linear", c["linear_weight"], c["linear_bias"]);
  Reduction reduction = None;
  if (c.has("reduction")) reduction = c.string("reduction") == "sum" ? Sum : Mean;
  return wanted(c, logits.op("cross_entropy_loss", c["target"], c["weight"], static_cast<int>(reduction),
                             c.arg("ignore_index"), c.has("label_smoothing") ? c.arg("label_smoothing") : 0.0));
}

constexpr OpDef loss(std::string_view schema, DecomposeFn decompose) {
  return {.schema = schema, .traits = RoundsOnce, .decompose = decompose};
}

#define PTEC_PAIR "(Tensor self, Tensor target, "
#define PTEC_RANKED "(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=1) -> Tensor"
#define PTEC_LABELS PTEC_PAIR "Tensor? weight=None, int reduction=1, SymInt ignore_index=-100"
#define PTEC_LINEAR_LABELS "(Tensor input, Tensor linear_weight, Tensor target, Tensor? linear_bias, Tensor? weight, "
#define PTEC_CHUNKS "SymInt batch_chunk_size, str acc_policy, ScalarType acc_dtype"

constexpr OpDef kLosses[] = {
    loss("aten::mse_loss" PTEC_PAIR "int reduction=1) -> Tensor", elementwise<squaredError>),
    loss("aten::l1_loss" PTEC_PAIR "int reduction=1) -> Tensor", elementwise<absoluteError>),
    loss("aten::smooth_l1_loss" PTEC_PAIR "int reduction=1, float beta=1.0) -> Tensor",
         elementwise<smoothAbsoluteError>),
    {.schema = "ptec::huber", .decompose = parabolaThenLine},
    loss("aten::huber_loss" PTEC_PAIR "int reduction=1, float delta=1.0) -> Tensor", elementwise<huber>),
    loss("aten::binary_cross_entropy" PTEC_PAIR "Tensor? weight=None, int reduction=1) -> Tensor",
         elementwise<binaryCrossEntropy>),
    loss("aten::binary_cross_entropy_with_logits" PTEC_PAIR
         "Tensor? weight=None, Tensor? pos_weight=None, int reduction=1) -> Tensor",
         elementwise<crossEntropyOfLogits>),
    loss("aten::kl_div" PTEC_PAIR "int reduction=1, *, bool log_target=False) -> Tensor", elementwise<divergence>),
    loss("aten::poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> "
         "Tensor",
         elementwise<poisson>),
    loss("aten::soft_margin_loss" PTEC_PAIR "int reduction=1) -> Tensor", elementwise<softMargin>),
    loss("aten::hinge_embedding_loss" PTEC_PAIR "float margin=1.0, int reduction=1) -> Tensor", elementwise<hinge>),
    loss("aten::margin_ranking_loss" PTEC_RANKED, elementwise<marginRanking>),
    loss("aten::cosine_embedding_loss" PTEC_RANKED, elementwise<cosineEmbedding>),
    loss("aten::triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2.0, "
         "float eps=1e-06, bool swap=False, int reduction=1) -> Tensor",
         tripletMargin),
    loss("aten::multi_margin_loss" PTEC_PAIR
         "Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=1) -> Tensor",
         elementwise<multiMargin>),
    loss("aten::multilabel_margin_loss" PTEC_PAIR "int reduction=1) -> Tensor", elementwise<multilabelMargin>),
    loss("aten::nll_loss" PTEC_LABELS ") -> Tensor", likelihood),
    loss("aten::nll_loss2d" PTEC_LABELS ") -> Tensor", likelihood),
    loss("aten::nll_loss_nd" PTEC_LABELS ") -> Tensor", likelihood),
    loss("aten::nll_loss_forward" PTEC_LABELS ") -> (Tensor, Tensor)", likelihood),
    loss("aten::nll_loss2d_forward" PTEC_LABELS ") -> (Tensor, Tensor)", likelihood),
    loss("aten::cross_entropy_loss" PTEC_LABELS ", float label_smoothing=0.0) -> Tensor", crossEntropy),
    loss("torch_nn::_linear_cross_entropy_batch_chunked" PTEC_LINEAR_LABELS
         "str reduction, SymInt ignore_index, float label_smoothing, " PTEC_CHUNKS
         ", bool allow_retain_graph, bool compute_input_grad, bool compute_linear_weight_grad, bool "
         "compute_linear_bias_grad) -> (Tensor, Tensor, Tensor, Tensor)",
         linearCrossEntropy),
    loss("torch_nn::_linear_cross_entropy_batch_chunked_no_reduction" PTEC_LINEAR_LABELS
         "SymInt ignore_index, " PTEC_CHUNKS ") -> Tensor",
         linearCrossEntropy),
};

}  // namespace

std::span<const OpDef> lossOps() { return kLosses; }

}  // namespace ptec
