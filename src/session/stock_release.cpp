#include "session/stock_release.h"

#include <set>

#include "backends/xnnpack/delegate/backend.h"

namespace ptec {
namespace {

struct Release {
  std::string_view version;
  /// The kernels and the kinds of XNNPACK node that are new in it, between spaces.
  std::string_view additions;
};

/// Newest first. `tools/test releases` runs programs on several of them.
constexpr Release kReleases[] = {
    {"1.6", "aten::_upsample_bicubic2d_aa.out aten::bucketize.Scalar_out aten::bucketize.Tensor_out aten::cummin.out"},
    {"1.4", "executorch_prim::sym_int.Scalar executorch_prim::sym_ite.Scalar executorch_prim::sym_not.Scalar"},
    {"1.3", "aten::_adaptive_avg_pool2d.out aten::var_mean.correction_out"},
    {"1.2", "aten::_conj_physical.out"},
    {"1.1",
     "aten::bitwise_left_shift.Tensor_Scalar_out aten::bitwise_left_shift.Tensor_out "
     "aten::bitwise_right_shift.Tensor_Scalar_out aten::bitwise_right_shift.Tensor_out aten::grid_sampler_2d.out "
     "XNNPACK::Copy XNNPACK::Cos XNNPACK::Sin"},
    {"1.0",
     // 0.7 has topk, but its Python binding gives kernels none of the temporary memory that topk needs.
     "aten::_upsample_bilinear2d_aa.out aten::topk.values dim_order_ops::_clone_dim_order.out "
     "executorch_prim::sym_max.Scalar executorch_prim::sym_min.Scalar"},
};
constexpr std::string_view kOldest = "0.7";

}  // namespace

std::string StockRelease::describe() const {
  return format("ExecuTorch {} or later{}{}", version, causes.empty() ? "" : format(" (for {})", join(causes)),
                needsLlmKernels ? ", with its LLM kernels" : "");
}

StockRelease oldestStockRelease(std::span<const std::string> kernels, std::span<const DelegatePlan> delegates) {
  std::set<std::string, std::less<>> needed(kernels.begin(), kernels.end());
  Backend xnnpack = xnnpackBackend();
  for (const DelegatePlan& delegate : delegates) {
    if (delegate.id != xnnpack.id) continue;
    for (const std::string& node : xnnpack.outline(delegate).operators) needed.insert("XNNPACK::" + node);
  }
  bool needsLlmKernels =
      std::ranges::any_of(kernels, [](const std::string& name) { return name.starts_with("llama::"); });
  for (const auto& [version, additions] : kReleases) {
    StockRelease release{.version = version, .needsLlmKernels = needsLlmKernels};
    for (std::string_view name : split(additions, " ")) {
      if (needed.contains(name)) release.causes.emplace_back(name);
    }
    if (!release.causes.empty()) return release;
  }
  return {.version = kOldest, .needsLlmKernels = needsLlmKernels};
}

}  // namespace ptec
