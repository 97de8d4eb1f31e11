// The conversions at the edges of a subgraph that ExecuTorch's exporter wrote in bfloat16.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

class BFloatStep final : public Step {
 public:
  BFloatStep(Engine& engine, const Operation& op, DType from, DType to)
      : Step(toString(op.kind), op.inputs, op.outputs), engine_(engine), from_(from), to_(to) {}

  void run(Tensors tensors, void* /*scratch*/) override {
    const auto* source = tensors[inputs[0]].as<uint8_t>();
    auto* target = tensors[outputs[0]].as<uint8_t>();
    engine_.parallelParts(tensors[outputs[0]].numel(), 1, [&](size_t first, size_t count) {
      convertElements(from_, source + first * elementSize(from_), 1, to_, target + first * elementSize(to_),
                      static_cast<int64_t>(count));
    });
  }

 private:
  Engine& engine_;
  DType from_, to_;
};

}  // namespace

StepPtr makeBFloatStep(Engine& engine, const Subgraph& graph, const Operation& op) {
  if (op.kind != OpKind::Convert) return nullptr;
  DataType from = graph.tensors[op.inputs[0]].dtype, to = graph.tensors[op.output()].dtype;
  if (from == DataType::BF16 && to == DataType::F32)
    return std::make_unique<BFloatStep>(engine, op, DType::BF16, DType::F32);
  if (from == DataType::F32 && to == DataType::BF16)
    return std::make_unique<BFloatStep>(engine, op, DType::F32, DType::BF16);
  return nullptr;
}

}  // namespace ptec::cpu
