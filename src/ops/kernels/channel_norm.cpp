// Batch norm and group norm, for files from ExecuTorch's exporter. ptec's own files hold their decompositions.
#include <cmath>

#include "ops/kernels/families.h"
#include "ops/kernels/lanes.h"

namespace ptec {
namespace {

bool usesBatchStatistics(const Args& a) { return a.has("training") && a.flag("training"); }

void checkChannelVectors(const Args& a) {
  checkFloat(a.self());
  check(a.self().rank() >= 2, "{} has no dim of channels", a.self());
  for (std::string_view name : {"weight", "bias", "running_mean", "running_var"}) {
    check(!a.has(name) || mayEqual(a.type(name).shape, {a.self().size(1)}),
          "`{}` must have one entry for each channel of {}", name, a.self());
  }
}

Types inferBatchNorm(const Args& a) {
  checkChannelVectors(a);
  require(usesBatchStatistics(a) != a.has("running_mean"), Code::Unsupported,
          "this batch norm is for training; call model.eval() before exporting");
  Type statistics = a.self().with(Shape{usesBatchStatistics(a) ? a.self().size(1) : 0});
  return {a.self(), statistics, statistics};
}

Types inferGroupNorm(const Args& a) {
  checkChannelVectors(a);
  int64_t groups = a.integer("group");
  check(groups > 0 && mayEqual(a.self().size(1) % groups, 0), "the channels of {} cannot form {} groups", a.self(),
        groups);
  Type statistics = a.self().with(Shape{a.self().size(0), groups});
  return {a.self(), statistics, statistics};
}

/// Normalizes each plane by the statistics at `statisticOf(plane)`.
template <class T>
void normalizePlanes(const Kernel& k, const T* means, const T* inverseDeviations,
                     FunctionRef<int64_t(int64_t)> statisticOf) {
  Axis channels(k.input(), 1);
  const T* input = elements<T>(k, k.input());
  const T* weight = elements<T>(k, k["weight"]);
  const T* bias = elements<T>(k, k["bias"]);
  k.forRanges(channels.outer * channels.size, channels.inner, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      int64_t channel = plane % channels.size;
      int64_t at = statisticOf(plane);
      T mean = means[at];
      T scale = inverseDeviations[at] * (weight ? weight[channel] : 1);
      T shift = bias ? bias[channel] : 0;
      const T* x = input + plane * channels.inner;
      T* y = k.out().as<T>() + plane * channels.inner;
      for (int64_t i = 0; i < channels.inner; ++i) y[i] = (x[i] - mean) * scale + shift;
    }
  });
}

/// Writes each lane's mean and inverse deviation to the second and third results.
template <class T>
void writeMeansAndDeviations(const Kernel& k, const Lanes<T>& lanes) {
  auto count = static_cast<double>(lanes.length);
  for (int64_t i = 0; i < lanes.count; ++i) {
    double mean = sumOf(lanes[i]) / count;
    double variance = sumOf<double>(lanes[i], [mean](T x) { return (x - mean) * (x - mean); }) / count;
    k.out(1).as<T>()[i] = static_cast<T>(mean);
    k.out(2).as<T>()[i] = static_cast<T>(1 / std::sqrt(variance + k.number("eps")));
  }
}

void batchNorm(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    int64_t channels = k.input().size(1);
    auto channelOf = [&](int64_t plane) { return plane % channels; };
    if (usesBatchStatistics(k)) {
      DimSet allButChannels = ~DimSet().set(1);
      writeMeansAndDeviations(k, Lanes<T>(k, k.input(), allButChannels));
      return normalizePlanes<T>(k, k.out(1).as<T>(), k.out(2).as<T>(), channelOf);
    }
    const T* variances = elements<T>(k, k["running_var"]);
    T* inverseDeviations = k.scratch<T>(channels);
    for (int64_t i = 0; i < channels; ++i) inverseDeviations[i] = T(1 / std::sqrt(variances[i] + k.number("eps")));
    normalizePlanes<T>(k, elements<T>(k, k["running_mean"]), inverseDeviations, channelOf);
  });
}

void groupNorm(Kernel& k) {
  int64_t groups = k.out(1).numel();
  int64_t groupSize = k.input().size(1) / k.integer("group");
  if (groups == 0) return;
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    Tensor byGroup{k.input().dtype, {groups, k.input().numel() / groups}, k.input().data};
    writeMeansAndDeviations(k, Lanes<T>(k, byGroup, DimSet().set(1)));
    normalizePlanes<T>(k, k.out(1).as<T>(), k.out(2).as<T>(), [&](int64_t plane) { return plane / groupSize; });
  });
}

constexpr OpDef kChannelNorms[] = {
    {.schema = "aten::_native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor "
               "running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
     .out = "_native_batch_norm_legit_no_training.out",
     .infer = inferBatchNorm,
     .kernel = batchNorm},
    {.schema = "aten::_native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor "
               "running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
     .out = "_native_batch_norm_legit.out",
     .infer = inferBatchNorm,
     .kernel = batchNorm},
    {.schema = "aten::_native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, "
               "float momentum, float eps) -> (Tensor, Tensor, Tensor)",
     .out = "_native_batch_norm_legit.no_stats_out",
     .infer = inferBatchNorm,
     .kernel = batchNorm},
    {.schema = "aten::native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, "
               "int group, float eps) -> (Tensor, Tensor, Tensor)",
     .out = "native_group_norm.out",
     .infer = inferGroupNorm,
     .kernel = groupNorm},
};

}  // namespace

std::span<const OpDef> channelNormKernels() { return kChannelNorms; }

}  // namespace ptec
