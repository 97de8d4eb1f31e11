// Normalization layers and softmax.
#include <limits>

#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

Val scaledAndShifted(const Call& c, Val x) {
  if (c.has("weight")) x = x * perChannel(c["weight"], x);
  return c.has("bias") ? x + perChannel(c["bias"], x) : x;
}

/// One product and one sum, which fold into a convolution before them when the statistics are constant.
Val normalizedBy(const Call& c, Val mean, Val inverseDeviation) {
  Val x = c.input();
  Val scale = c.has("weight") ? inverseDeviation * c["weight"] : inverseDeviation;
  Val shift = c.has("bias") ? c["bias"] - mean * scale : -(mean * scale);
  return x * perChannel(scale, x) + perChannel(shift, x);
}

Val byRunningStatistics(const Call& c) {
  return normalizedBy(c, c["running_mean"], (c["running_var"] + c["eps"]).op("rsqrt"));
}

/// Each row normalized, with its mean and the inverse of its deviation.
Vals normalizeRows(const Call& c, Val rows) {
  Vals results = rows.ops("native_layer_norm", Shape{rows.size(-1)}, Arg(), Arg(), c.arg("eps"));
  return {results[0], results[1].squeeze(-1), results[2].squeeze(-1)};
}

Vals byBatchStatistics(const Call& c) {
  refuseTraining(c.has("running_mean") || c.has("running_var"), "updating a norm's running statistics");
  Val channelsFirst = c.input().transpose(0, 1);
  Vals results = normalizeRows(c, channelsFirst.flatten(1));
  results[0] = scaledAndShifted(c, results[0].view(channelsFirst.shape()).transpose(0, 1));
  return results;
}

Vals batchNorm(Call& c) {
  if (c.self().rank() < 2 && c.self().numel() == 0 && c.op().resultCount == 1) return c.input();
  Val none = c.b.full({0}, 0, c.self().dtype);
  if (c.has("training") && c.flag("training")) return wanted(c, byBatchStatistics(c));
  return wanted(c, {byRunningStatistics(c), none, none});
}

Vals normalizeGroups(const Call& c, const Sym& groups) {
  Val x = c.input();
  check(x.rank() >= 2 && mayEqual(x.size(1) % groups, 0), "the channels of {} cannot form {} groups", x.type(), groups);
  Sym length = x.size(1) / groups * product(std::span(x.shape()).subspan(2));
  Vals results = normalizeRows(c, x.view({x.size(0), groups, length}));
  results[0] = scaledAndShifted(c, results[0].view(x.shape()));
  return results;
}

Vals instanceNorm(Call& c) {
  if (!c.flag("use_input_stats")) return byRunningStatistics(c);
  refuseTraining(c.has("running_mean") || c.has("running_var"), "updating a norm's running statistics");
  return normalizeGroups(c, c.self().size(1))[0];
}

/// The stock kernel computes float64 in float32.
Vals layerNorm(Call& c) {
  if (c.self().dtype != DType::F64 || c.self().numel() == 0) return c.keep();
  c.op().infer(c);  // Checks the arguments.
  Val x = c.input();
  Dims dims = dimsFrom(x, x.rank() - static_cast<int>(c.syms("normalized_shape").size()));
  Val mean = x.mean(dims, /*keepdim=*/true);
  Val centred = x - mean;
  Val scale = ((centred * centred).mean(dims, /*keepdim=*/true) + c["eps"]).op("rsqrt");
  Val y = centred * scale;
  if (c.has("weight")) y = y * c["weight"];
  if (c.has("bias")) y = y + c["bias"];
  return {y, mean, scale};
}

Vals rmsNorm(Call& c) {
  Val x = c.input();
  int first = x.rank() - static_cast<int>(c.syms("normalized_shape").size());
  check(mayEqual(withLast(x.shape(), c.syms("normalized_shape")), x.shape()),
        "{} does not end in the normalized shape {}", x.type(), c.syms("normalized_shape"));
  double smallest =
      x.dtype() == DType::F64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  Arg epsilon = c.has("eps") ? c.arg("eps") : smallest;
  Val scale = ((x * x).mean(dimsFrom(x, first), /*keepdim=*/true) + epsilon).op("rsqrt");
  Val y = x * scale;
  if (c.has("weight")) y = (y * c["weight"]).to(x.dtype());
  return wanted(c, {y, scale});
}

/// The norm over all dims but `kept`; -1 keeps none.
Val normExcept(Val v, const Sym& power, int64_t kept) {
  Dims dims;
  for (int d = 0; d < v.rank(); ++d) {
    if (kept == -1 || d != wrapDim(kept, v.rank())) dims.push_back(d);
  }
  if (dims.empty()) return v.op("abs");
  bool keepdim = kept != -1;
  if (power == 2) return (v * v).sum(dims, keepdim).op("sqrt");
  return v.op("linalg_vector_norm", power, dims, keepdim);
}

Vals weightNorm(Call& c) {
  Val norm = normExcept(c["v"], 2, c.integer("dim"));
  return wanted(c, {c["v"] * (c["g"] / norm), norm});
}

template <OpName kernelName>
Vals softmax(Call& c) {
  return c.input().to(c.dtypeOr(c.self().dtype)).op(kernelName.text, c.dim(), /*half_to_float=*/false);
}

/// The stock kernels take no rank 0, and the logarithmic one no float64.
Vals stockSoftmax(Call& c) {
  Val x = c.input();
  if (x.rank() == 0) return x.view({1}).op(c.op().name, c.dim(), c.flag("half_to_float")).view({});
  if (x.dtype() != DType::F64 || c.op().name == "aten::_softmax" || x.numel() == 0) return c.keep();
  x = x - x.amax({c.dim()}, /*keepdim=*/true);
  return x - x.op("exp").sum({c.dim()}, /*keepdim=*/true).op("log");
}

#define PTEC_AFFINE "(Tensor input, Tensor? weight, Tensor? bias, "
#define PTEC_RUNNING PTEC_AFFINE "Tensor? running_mean, Tensor? running_var, "
#define PTEC_SOFTMAX "(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"

constexpr OpDef kNorms[] = {
    {.schema = "aten::batch_norm" PTEC_RUNNING "bool training, float momentum, float eps) -> Tensor",
     .traits = RoundsOnce,
     .decompose = batchNorm},
    {.schema =
         "aten::native_batch_norm" PTEC_RUNNING "bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = batchNorm},
    {.schema = "aten::_native_batch_norm_legit", .decompose = batchNorm},
    {.schema = "aten::_native_batch_norm_legit.no_stats", .decompose = batchNorm},
    {.schema = "aten::_native_batch_norm_legit_no_training", .decompose = batchNorm},
    {.schema = "aten::_native_batch_norm_legit_functional" PTEC_RUNNING
               "bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = batchNorm},
    {.schema =
         "aten::_batch_norm_no_update" PTEC_RUNNING "float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = batchNorm},
    {.schema = "aten::instance_norm" PTEC_RUNNING "bool use_input_stats, float momentum, float eps) -> Tensor",
     .traits = RoundsOnce,
     .decompose = instanceNorm},
    {.schema = "aten::group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float "
               "eps=1e-05) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return normalizeGroups(c, c.sym("num_groups"))[0]; }},
    {.schema = "aten::native_group_norm", .decompose = [](Call& c) { return normalizeGroups(c, c.sym("group")); }},
    {.schema = "aten::native_layer_norm", .decompose = layerNorm},
    {.schema = "aten::layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
               "float eps=1e-05) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.forward("native_layer_norm")[0]; }},
    {.schema =
         "aten::rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = rmsNorm},
    {.schema =
         "aten::_fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? weight, float? eps) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = rmsNorm},
    {.schema = "aten::_weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor",
     .traits = RoundsOnce,
     .decompose = weightNorm},
    {.schema = "aten::_weight_norm_interface(Tensor v, Tensor g, int dim=0) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = weightNorm},
    {.schema = "aten::norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return normExcept(c["v"], c.sym("pow"), c.integer("dim")); }},

    {.schema = "aten::_softmax", .decompose = stockSoftmax},
    {.schema = "aten::_log_softmax", .decompose = stockSoftmax},
    {.schema = "aten::softmax.int" PTEC_SOFTMAX, .decompose = softmax<"_softmax">},
    {.schema = "aten::special_softmax" PTEC_SOFTMAX, .decompose = softmax<"_softmax">},
    {.schema = "aten::log_softmax.int" PTEC_SOFTMAX, .decompose = softmax<"_log_softmax">},
    {.schema = "aten::special_log_softmax" PTEC_SOFTMAX, .decompose = softmax<"_log_softmax">},
};

}  // namespace

std::span<const OpDef> normOps() { return kNorms; }

}  // namespace ptec
