// RMS norm: x rsqrt(mean(x x) + epsilon), and perhaps a gain for each column. The compiler writes the mean as a fully
// connected layer with one result.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

struct RmsNormMatch {
  TensorId input, output;
  float epsilon;
  std::optional<TensorId> gains;
};

class RmsNormStep final : public Step {
 public:
  RmsNormStep(Engine& engine, const RmsNormMatch& match)
      : Step("RmsNorm", {match.input}, {match.output}), engine_(engine), match_(match) {
    if (match.gains) inputs.push_back(*match.gains);
  }

  bool acceptSizes(Tensors tensors) override {
    const Tensor& input = tensors[match_.input];
    if (tensors[match_.output].numel() != input.numel()) return false;
    if (!match_.gains) return true;
    const Tensor& gains = tensors[*match_.gains];
    return gains.rank() > 0 && gains.size(-1) == input.size(-1) && gains.numel() == input.size(-1);
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor& input = tensors[match_.input];
    const float* gains = match_.gains ? tensors[*match_.gains].as<float>() : nullptr;
    size_t columns = input.size(-1);
    engine_.parallelParts(input.numel() / columns, columns, [&](size_t first, size_t count) {
      engine_.kernels.normalizeRows(input.as<float>() + first * columns, gains, match_.epsilon, count, columns,
                                    tensors[match_.output].as<float>() + first * columns);
    });
  }

 private:
  Engine& engine_;
  RmsNormMatch match_;
};

bool isMeanOfSquares(const Uses& uses, TensorId mean, TensorId input) {
  const Operation* layer = uses.fusible(mean, OpKind::FullyConnected);
  if (!layer || layer->hasBias() || uses.sizes(mean).back() != 1) return false;
  const Operation* square = uses.fusible(layer->inputs[0], OpKind::Multiply);
  const TensorInfo& filter = uses.graph.tensors[layer->inputs[1]];
  if (!square || square->inputs[0] != input || square->inputs[1] != input || !filter.contents) return false;
  int64_t count = filter.sizes.product();
  ConstantFloats weights(filter);
  return std::count(weights.data(), weights.data() + count, static_cast<float>(1.0 / static_cast<double>(count))) ==
         count;
}

/// The norm without its gains.
std::optional<RmsNormMatch> matchScaling(const Uses& uses, const Operation& product) {
  for (int side = 0; side < 2; ++side) {
    const Operation* root = uses.fusible(product.inputs[1 - side], OpKind::ReciprocalSquareRoot);
    const Operation* sum = root ? uses.fusible(root->inputs[0], OpKind::Add) : nullptr;
    std::optional<float> epsilon = sum ? uses.number(sum->inputs[1]) : std::nullopt;
    if (epsilon && isMeanOfSquares(uses, sum->inputs[0], product.inputs[side]))
      return RmsNormMatch{product.inputs[side], product.output(), *epsilon};
  }
  return std::nullopt;
}

}  // namespace

StepPtr matchRmsNormStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (last.kind != OpKind::Multiply || last.isBounded() || !uses.isFloat(last)) return nullptr;
  std::optional<RmsNormMatch> match = matchScaling(uses, last);
  for (int side = 0; side < 2 && !match; ++side) {
    const Operation* scaling = uses.fusible(last.inputs[side], OpKind::Multiply);
    if (scaling) match = matchScaling(uses, *scaling);
    if (match) match = {match->input, last.output(), match->epsilon, last.inputs[1 - side]};
  }
  return match ? std::make_unique<RmsNormStep>(engine, *match) : nullptr;
}

}  // namespace ptec::cpu
