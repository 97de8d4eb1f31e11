// Arithmetic on two tensors that broadcast.
#include "cpu/steps/steps.h"
#include "support/math.h"

namespace ptec::cpu {
namespace {

constexpr std::pair<OpKind, Arithmetic> kArithmetic[] = {
    {OpKind::Add, Arithmetic::Add},           {OpKind::Subtract, Arithmetic::Subtract},
    {OpKind::Multiply, Arithmetic::Multiply}, {OpKind::Divide, Arithmetic::Divide},
    {OpKind::Minimum, Arithmetic::Minimum},   {OpKind::Maximum, Arithmetic::Maximum},
    {OpKind::Prelu, Arithmetic::Prelu}};

class BinaryStep final : public Step {
 public:
  BinaryStep(Engine& engine, const Operation& op, Arithmetic arithmetic)
      : Step(toString(op.kind), op.inputs, op.outputs),
        engine_(engine),
        arithmetic_(arithmetic),
        min_(op.min),
        max_(op.max) {}

  uint64_t prepare(Tensors tensors) override {
    const Dims& sizes = tensors[outputs[0]].sizes;
    Dims left = broadcastStrides(tensors[inputs[0]].sizes, sizes.size());
    Dims right = broadcastStrides(tensors[inputs[1]].sizes, sizes.size());
    axes_.clear();
    for (int d = sizes.size() - 1; d >= 0; --d) {
      if (sizes[d] > 1) addAxis({size_t(sizes[d]), size_t(left[d]), size_t(right[d])});
    }
    // The kernel takes rows and columns.
    if (axes_.size() < 2) axes_.resize(2);
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    engine_.parallelParts(tensors[outputs[0]].numel(), 1, [&](size_t first, size_t count) {
      size_t done = 0;
      while (done < count) done += combineFrom(tensors, first + done, count - done);
    });
  }

 private:
  struct Axis {
    size_t size = 1, leftStride = 0, rightStride = 0;
  };

  /// Joins `outer` to the axis inside it if both operands run on from one into the other.
  void addAxis(const Axis& outer) {
    Axis* inner = axes_.empty() ? nullptr : &axes_.back();
    if (inner && outer.leftStride == inner->size * inner->leftStride &&
        outer.rightStride == inner->size * inner->rightStride) {
      inner->size *= outer.size;
    } else {
      axes_.push_back(outer);
    }
  }

  /// Makes whole rows or a part of one, from element `first` on. Returns how many elements that is, at most `most`.
  size_t combineFrom(Tensors tensors, size_t first, size_t most) const {
    const float* left = tensors[inputs[0]].as<float>();
    const float* right = tensors[inputs[1]].as<float>();
    size_t rest = first;
    for (const Axis& axis : axes_) {
      left += rest % axis.size * axis.leftStride;
      right += rest % axis.size * axis.rightStride;
      rest /= axis.size;
    }
    const Axis &across = axes_[0], &down = axes_[1];
    size_t columns = std::min(across.size - first % across.size, most);
    size_t rows = 1;
    if (columns == across.size) rows = std::min(down.size - first / across.size % down.size, most / columns);
    engine_.kernels.combine({.arithmetic = arithmetic_,
                             .left = {left, down.leftStride, across.leftStride},
                             .right = {right, down.rightStride, across.rightStride},
                             .result = tensors[outputs[0]].as<float>() + first,
                             .rows = rows,
                             .columns = columns,
                             .min = min_,
                             .max = max_});
    return rows * columns;
  }

  Engine& engine_;
  Arithmetic arithmetic_;
  float min_, max_;
  /// The innermost first.
  std::vector<Axis> axes_;
};

}  // namespace

StepPtr makeBinaryStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  for (auto [kind, arithmetic] : kArithmetic) {
    if (op.kind == kind) return std::make_unique<BinaryStep>(engine, op, arithmetic);
  }
  return nullptr;
}

StepPtr matchPreluStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (last.kind != OpKind::Add) return nullptr;
  const Operation* positive = uses.floatWriter(last.inputs[0], OpKind::Clamp);
  const Operation* sloped = uses.fusible(last.inputs[1], OpKind::Multiply);
  const Operation* negative = sloped ? uses.floatWriter(sloped->inputs[0], OpKind::Clamp) : nullptr;
  if (!positive || !negative || positive->inputs[0] != negative->inputs[0]) return nullptr;
  bool splitsAtZero =
      positive->min == 0 && positive->max == math::kInfinity && negative->min == -math::kInfinity && negative->max == 0;
  if (!splitsAtZero) return nullptr;
  Operation prelu = last;
  prelu.kind = OpKind::Prelu;
  prelu.inputs = {positive->inputs[0], sloped->inputs[1]};
  return std::make_unique<BinaryStep>(engine, prelu, Arithmetic::Prelu);
}

}  // namespace ptec::cpu
