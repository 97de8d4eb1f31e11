#include "compiler/decompose/training.h"

#include "compiler/decompose/layers.h"
#include "support/math.h"

namespace ptec {
namespace {

/// What is kept or dropped as a whole.
enum class Dropping : uint8_t { Elements, Channels };

Val drawKept(Val x, double chanceOfDrop, Dropping dropping = Dropping::Elements) {
  check(chanceOfDrop >= 0 && chanceOfDrop <= 1, "{} is not a probability", chanceOfDrop);
  Shape shape = x.shape();
  for (int d = 2; dropping == Dropping::Channels && d < x.rank(); ++d) shape[d] = 1;
  return x.builder().op("rand", shape, DType::F64) >= chanceOfDrop;
}

/// Scales what is kept, so that the mean stays the same.
Val dropAllBut(Val x, Val kept, double chanceOfDrop) {
  return x * (kept.to(x.dtype()) * (chanceOfDrop == 1 ? 0 : 1 / (1 - chanceOfDrop)));
}

template <Dropping dropping>
Vals dropAtRandom(Call& c) {
  Val kept = drawKept(c.input(), c.number("p"), dropping);
  return wanted(c, {dropAllBut(c.input(), kept, c.number("p")), kept});
}

/// Sets elements to the lower limit of SELU, and then restores a mean of 0 and a variance of 1.
template <Dropping dropping>
Vals saturateAtRandom(Call& c) {
  constexpr double kLimit = -1.7580993408473766;
  Val x = c.input();
  double p = c.number("p");
  Val kept = drawKept(x, p, dropping).to(x.dtype());
  double scale = p == 1 ? 0 : 1 / std::sqrt((kLimit * kLimit * p + 1) * (1 - p));
  return (x * kept + (1 - kept - p) * kLimit) * scale;
}

Vals reluWithRandomSlopes(Call& c) {
  Val x = c.input();
  Val slopes = where(x <= 0, x.op("uniform", c.arg("lower"), c.arg("upper")), 1);
  return wanted(c, {x * slopes, slopes});
}

Vals attentionWithDropout(Call& c) {
  Val query = c["query"], mask = c["attn_mask"];
  auto forEachHead = [&](Val x) {
    return c.flag("enable_gqa") ? x.op("repeat_interleave.self_int", query.size(-3) / x.size(-3), -3) : x;
  };
  Val scale = c.has("scale") ? c["scale"] : c.b.full({}, query.size(-1), DType::F64).op("rsqrt");
  Val scores = (query * scale).op("matmul", forEachHead(c["key"]).transpose(-2, -1));
  if (c.flag("is_causal"))
    scores = where(positionsAlong(scores, -2) >= positionsAlong(scores, -1), scores, -math::kInfinity);
  if (mask) scores = mask.dtype() == DType::Bool ? where(mask, scores, -math::kInfinity) : scores + mask;
  Val weights = scores.op("_safe_softmax", -1);
  double p = c.number("dropout_p");
  return dropAllBut(weights, drawKept(weights, p), p).op("matmul", forEachHead(c["value"]));
}

/// Adds the new running statistics to `results`. `rows` is [samples, channels, elements], and the statistics of its
/// rows are averaged over the samples.
Vals withRunningStatistics(const Call& c, Vals results, Val rows) {
  Vals moments = rows.ops("var_mean.correction", 2, /*correction=*/1);
  auto updated = [&](Val running, Val moment) {
    if (!running) return running;
    Val blend = c["momentum"] * moment.mean({0}) + (1 - c["momentum"]) * running;
    return where(c.b.number(rows.numel()) > 0, blend, running);
  };
  results.push_back(updated(c["running_mean"], moments[1]));
  results.push_back(updated(c["running_var"], moments[0]));
  return results;
}

Vals updatingBatchNorm(Call& c) {
  Val x = c.input();
  Vals results = x.ops("native_batch_norm", c["weight"], c["bias"], Arg(), Arg(), /*training=*/true, c.arg("momentum"),
                       c.arg("eps"));
  results.push_back(c.b.full({0}, 0, DType::U8));  // A workspace that only cuDNN fills.
  results.resize(c.op().resultCount - 2);
  return withRunningStatistics(c, std::move(results), x.transpose(0, 1).flatten(1).unsqueeze(0));
}

Vals updatingInstanceNorm(Call& c) {
  Val x = c.input();
  Val normalized = x.op("instance_norm", c["weight"], c["bias"], Arg(), Arg(), /*use_input_stats=*/true,
                        c.arg("momentum"), c.arg("eps"));
  return withRunningStatistics(c, normalized, x.flatten(2));
}

constexpr OpDef trainingForm(std::string_view schema, DecomposeFn decompose) {
  return {.schema = schema, .traits = RoundsOnce, .decompose = decompose};
}

#define PTEC_DROPS "(Tensor input, float p, bool train) -> Tensor"
#define PTEC_DRAWS_SLOPES "Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False) -> "
#define PTEC_UPDATES(flag, results)                                                               \
  "(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, " flag \
  "float momentum, "                                                                              \
  "float eps) -> (" results ", Tensor running_mean, Tensor running_var)"

constexpr OpDef kTrainingForms[] = {
    trainingForm("aten::dropout" PTEC_DROPS, dropAtRandom<Dropping::Elements>),
    trainingForm("aten::feature_dropout" PTEC_DROPS, dropAtRandom<Dropping::Channels>),
    trainingForm("aten::alpha_dropout" PTEC_DROPS, saturateAtRandom<Dropping::Elements>),
    trainingForm("aten::feature_alpha_dropout" PTEC_DROPS, saturateAtRandom<Dropping::Channels>),
    trainingForm("aten::native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
                 dropAtRandom<Dropping::Elements>),
    trainingForm("aten::rrelu(Tensor self, " PTEC_DRAWS_SLOPES "Tensor", reluWithRandomSlopes),
    trainingForm("aten::rrelu_with_noise_functional(Tensor self, Tensor noise, " PTEC_DRAWS_SLOPES "(Tensor, Tensor)",
                 reluWithRandomSlopes),
    trainingForm("aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
                 "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
                 attentionWithDropout),

    trainingForm("aten::batch_norm" PTEC_UPDATES("bool training, ", "Tensor"), updatingBatchNorm),
    trainingForm("aten::native_batch_norm" PTEC_UPDATES("bool training, ", "Tensor, Tensor, Tensor"),
                 updatingBatchNorm),
    trainingForm("aten::_native_batch_norm_legit" PTEC_UPDATES("bool training, ", "Tensor, Tensor, Tensor"),
                 updatingBatchNorm),
    trainingForm("aten::_native_batch_norm_legit_functional" PTEC_UPDATES("bool training, ", "Tensor, Tensor, Tensor"),
                 updatingBatchNorm),
    trainingForm("aten::_batch_norm_with_update" PTEC_UPDATES("", "Tensor, Tensor, Tensor, Tensor"), updatingBatchNorm),
    trainingForm("aten::_batch_norm_with_update_functional" PTEC_UPDATES("", "Tensor, Tensor, Tensor, Tensor"),
                 updatingBatchNorm),
    trainingForm("aten::instance_norm" PTEC_UPDATES("bool use_input_stats, ", "Tensor"), updatingInstanceNorm),
};

}  // namespace

const Op* trainingFormOf(std::string_view name) {
  static const OpTable kTable = [] {
    OpTable table;
    table.add(kTrainingForms);
    return table;
  }();
  return kTable.find(name);
}

bool actsAsInTraining(const Args& call) {
  for (std::string_view flag : {"train", "training", "use_input_stats"}) {
    if (call.has(flag) && !call.flag(flag)) return false;
  }
  for (std::string_view chance : {"p", "dropout_p"}) {
    if (call.has(chance) && call.number(chance) == 0) return false;
  }
  if (call.has("momentum") && !call.has("running_mean") && !call.has("running_var")) return false;
  return call.self().numel() != 0;
}

}  // namespace ptec
