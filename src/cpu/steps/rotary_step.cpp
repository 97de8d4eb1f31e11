// Rotary embeddings as transformers writes them: x cos + cat(-second, first) sin, of the two halves of each row of x.
#include "cpu/steps/steps.h"
#include "cpu/strided_matrices.h"

namespace ptec::cpu {
namespace {

class RotaryStep final : public Step {
 public:
  RotaryStep(Engine& engine, TensorId input, TensorId cosines, TensorId sines, TensorId output, int64_t width)
      : Step("Rotary", {input, cosines, sines}, {output}), engine_(engine), width_(width) {}

  bool acceptSizes(Tensors tensors) override {
    const Dims& sizes = tensors[inputs[0]].sizes;
    auto hasWholeRows = [&](TensorId id) { return tensors[id].rank() > 0 && tensors[id].size(-1) == width_; };
    if (tensors[outputs[0]].sizes != sizes || !std::ranges::all_of(inputs, hasWholeRows)) return false;
    cosines_ = {sizes, broadcastStrides(tensors[inputs[1]].sizes, sizes.size())};
    sines_ = {sizes, broadcastStrides(tensors[inputs[2]].sizes, sizes.size())};
    return true;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    size_t width = width_, height = cosines_.rows;
    engine_.parallelParts(cosines_.count(), height * width, [&](size_t first, size_t count) {
      for (size_t matrix = first; matrix < first + count; ++matrix) {
        for (size_t row = 0; row < height; ++row) {
          size_t start = (matrix * height + row) * width;
          engine_.kernels.rotate(tensors[inputs[0]].as<float>() + start, cosines_.row(tensors[inputs[1]], matrix, row),
                                 sines_.row(tensors[inputs[2]], matrix, row), width / 2,
                                 tensors[outputs[0]].as<float>() + start);
        }
      }
    });
  }

 private:
  Engine& engine_;
  int64_t width_;
  StridedMatrices cosines_, sines_;
};

/// Whether `part` is the first or the second half of each row of `whole`, at any sizes at which the two can be added.
bool isHalf(const Uses& uses, TensorId part, TensorId whole, bool isSecond) {
  const Operation* slice = uses.fusible(part, OpKind::Slice);
  if (!slice || slice->inputs[0] != whole) return false;
  const Dims& sizes = uses.sizes(whole);
  int last = sizes.size() - 1;
  for (int d = 0; d < last; ++d) {
    if (slice->offsets[d] != 0 || uses.sizes(part)[d] != sizes[d]) return false;
  }
  return last > 0 && 2 * slice->sizes[last] == sizes[last] && slice->offsets[last] == (isSecond ? sizes[last] / 2 : 0);
}

/// Whether `id` is cat(-second, first) of `input`.
bool isTurned(const Uses& uses, TensorId id, TensorId input) {
  const Operation* cat = uses.fusible(id, OpKind::Concatenate2);
  if (!cat || uses.sizes(id) != uses.sizes(input)) return false;
  const Operation* negation = uses.fusible(cat->inputs[0], OpKind::Multiply);
  return negation && uses.number(negation->inputs[1]) == -1.0F &&
         isHalf(uses, negation->inputs[0], input, /*isSecond=*/true) &&
         isHalf(uses, cat->inputs[1], input, /*isSecond=*/false);
}

}  // namespace

StepPtr matchRotaryStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (last.kind != OpKind::Add || last.isBounded()) return nullptr;
  const Operation* kept = uses.fusible(last.inputs[0], OpKind::Multiply);
  const Operation* turned = uses.fusible(last.inputs[1], OpKind::Multiply);
  if (!kept || !turned || !uses.isFloat(last) || !isTurned(uses, turned->inputs[0], kept->inputs[0])) return nullptr;
  TensorId input = kept->inputs[0];
  return std::make_unique<RotaryStep>(engine, input, kept->inputs[1], turned->inputs[1], last.output(),
                                      uses.sizes(input).back());
}

}  // namespace ptec::cpu
