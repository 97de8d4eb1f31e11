// Slices and concatenations of a few columns, such as the two parts of complex numbers. XNNPACK makes a call for each
// row, which costs many times more than copying it.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

constexpr int64_t kMostColumns = 2;

class SliceColumnsStep final : public Step {
 public:
  explicit SliceColumnsStep(const Operation& op) : Step("Slice", op.inputs, op.outputs), offsets_(op.offsets) {}

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &whole = tensors[inputs[0]], &part = tensors[outputs[0]];
    Dims strides = contiguousStrides(whole.sizes);
    const float* start = whole.as<float>();
    for (int d = 0; d < strides.size(); ++d) start += offsets_[d] * strides[d];
    copyStrided(sizeof(float), part.sizes, start, strides, part.data, contiguousStrides(part.sizes));
  }

 private:
  Dims offsets_;
};

class InterleaveStep final : public Step {
 public:
  explicit InterleaveStep(const Operation& op) : Step("Interleave", op.inputs, op.outputs) {}

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &left = tensors[inputs[0]], &right = tensors[inputs[1]], &pairs = tensors[outputs[0]];
    if (left.size(-1) != 1 || right.size(-1) != 1) {
      place(left, pairs, 0);
      return place(right, pairs, left.size(-1));
    }
    const float *first = left.as<float>(), *second = right.as<float>();
    auto* out = pairs.as<float>();
    for (ptrdiff_t i = 0, count = left.numel(); i < count; ++i) {
      out[2 * i] = first[i];
      out[2 * i + 1] = second[i];
    }
  }

 private:
  static void place(const Tensor& part, const Tensor& whole, int64_t column) {
    copyStrided(sizeof(float), part.sizes, part.data, contiguousStrides(part.sizes), whole.at(column),
                contiguousStrides(whole.sizes));
  }
};

}  // namespace

StepPtr makeColumnsStep(Engine& /*engine*/, const Subgraph& graph, const Operation& op) {
  const Dims& result = graph.tensors[op.output()].sizes;
  if (op.isBounded() || result.empty() || result.back() > kMostColumns) return nullptr;
  if (op.kind == OpKind::Slice) return std::make_unique<SliceColumnsStep>(op);
  bool joinsColumns = op.kind == OpKind::Concatenate2 && wrapDim(op.sizes[0], result.size()) == result.size() - 1;
  return joinsColumns ? std::make_unique<InterleaveStep>(op) : nullptr;
}

}  // namespace ptec::cpu
