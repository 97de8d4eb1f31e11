// The engine computes in float32, so 16-bit tensors become float32 ones when a subgraph is decoded. A constant is
// widened only when it is read, and the steps that can keep it narrow read its `narrow` form instead.
#pragma once

#include <map>

#include "cpu/subgraph.h"
#include "ptec/support/function_ref.h"

namespace ptec::xnn {

/// One for each program, so that methods which share a narrow weight also share its packed form.
class HalfWidening {
 public:
  /// Where the elements of a float32 tensor are, if they are the same on every call.
  using FindConstant = FunctionRef<std::optional<FileRange>(const cpu::TensorInfo&)>;

  /// Rewrites bfloat16 operations in float32, with conversions for the call's arguments.
  void widenBFloats(cpu::Subgraph& graph);
  /// A float32 layer may store its filter and bias as float16. It then runs as any other float32 layer does.
  /// The file cannot fold a scale, such as batch norm's, into that filter without rounding it, so this does.
  void widenFilters(cpu::Subgraph& graph, FindConstant findConstant);

  /// A factor for each output channel, and the number of neighbouring elements that belong to one channel.
  struct ChannelFactors {
    std::vector<float> factors;
    int64_t run = 1;
    friend auto operator<=>(const ChannelFactors&, const ChannelFactors&) = default;
  };

 private:
  cpu::TensorId addWidened(cpu::Subgraph& graph, cpu::TensorId constant, const ChannelFactors& scaling = {{}, 1});

  std::map<std::tuple<SourcePtr, uint64_t, uint64_t, cpu::DataType, ChannelFactors>, SourcePtr> widened_;
};

}  // namespace ptec::xnn
