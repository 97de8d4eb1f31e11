#include "cpu/steps/product_step.h"

#include "cpu/steps/steps.h"

namespace ptec::cpu {

ProductStep::ProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue,
                         PackedMatrix weights)
    : Step(epilogue.stepName(toString(op.kind)), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
      weights(weights),
      engine_(engine),
      sums_(op.output()),
      epilogue_(epilogue),
      bias_(op.hasBias() ? engine.plain(graph.tensors[op.inputs[2]]) : nullptr),
      windows_(engine.kernels, op, sizeof(float)) {}

uint64_t ProductStep::prepare(Tensors tensors) {
  epilogue_.checkSizes(tensors, sums_);
  rows_ = tensors[outputs[0]].numel() / weights.columns;
  blocks_ = ProductBlocks({.rows = rows_,
                           .depth = weights.depth,
                           .panels = weights.panels(),
                           .tileRows = engine_.kernels.tileRows,
                           .rowBytes = weights.depth * sizeof(float),
                           .copiesRows = windows_.isNeeded()},
                          engine_.threads);
  uint64_t windowBytes = windows_.isNeeded() ? uint64_t{blocks_.mostRows()} * windows_.stride() : 0;
  threadBytes_ = narrow<size_t>(alignUp(weights.bufferFloats() * sizeof(float) + windowBytes, kCacheLine));
  // Each block would widen the same few weights again.
  constexpr uint64_t kCachedFloats = 96 << 10;
  uint64_t floats = weights.size() * weightsPerWord(weights.type);
  bool widensOnce = weights.type != WeightType::F32 && blocks_.mostRows() < rows_ && floats <= kCachedFloats;
  wideFloats_ = widensOnce && weights.layout == PackedMatrix::Layout::Panels ? alignUp(floats, kCacheLine) : 0;
  return wideFloats_ * sizeof(float) + checkedMul<uint64_t>(threadBytes_, engine_.threads);
}

void ProductStep::runRows(Tensors tensors, void* scratch, size_t first, size_t end) const {
  const Tensor& input = tensors[inputs[0]];
  Epilogue epilogue = epilogue_.bind(tensors, bias_, weights.scales);
  size_t depth = weights.depth, columns = weights.columns;
  PackedMatrix matrix = wideFloats_ > 0 ? weights.widened(static_cast<float*>(scratch)) : weights;
  auto* buffers = static_cast<uint8_t*>(scratch) + wideFloats_ * sizeof(float);
  blocks_.forEach(engine_, first, end, [&](const ProductBlocks::Block& block, size_t thread) {
    auto* buffer = reinterpret_cast<float*>(buffers + thread * threadBytes_);
    PackedMatrix::Rows rows{.a = input.as<float>(),
                            .aStride = depth,
                            .count = block.rows,
                            .c = tensors[outputs[0]].as<float>() + block.top * columns,
                            .cStride = columns,
                            .epilogue = offsetBy(epilogue, block.top * columns, /*channel=*/0)};
    if (windows_.isNeeded()) {
      float* windows = buffer + weights.bufferFloats();
      windows_.gather(input, tensors[sums_].sizes, block.top, block.rows, reinterpret_cast<uint8_t*>(windows),
                      [](size_t /*image*/) { return 0; });
      rows.a = windows;
      rows.aStride = windows_.stride() / sizeof(float);
    } else {
      rows.a += block.top * depth;
    }
    matrix.multiply(rows, block.firstPanel, block.endPanel, buffer);
  });
}

StepPtr makeProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  return op.isOneProduct() ? std::make_unique<ProductStep>(engine, graph, op, epilogue, packFilter(engine, graph, op))
                           : nullptr;
}

}  // namespace ptec::cpu
