// Linear layers and embedding tables whose integer weights stay packed while the program runs.
#include "compiler/decompose/idioms.h"
#include "compiler/decompose/layers.h"
#include "compiler/ir/narrow_constants.h"
#include "compiler/ir/quantized.h"
#include "compiler/ir/structure.h"
#include "ops/packed_steps.h"

namespace ptec {
namespace {

enum class FirstStep : uint8_t { InLowBits, InHighBits };

/// The signed steps in each byte, as float32, along the last dim. Old releases of ExecuTorch have no bit shifts.
Val unpackSteps(Val bytes, int64_t bits, FirstStep first = FirstStep::InLowBits) {
  Val rest = bytes.to(DType::F32).unsqueeze(-1);
  int64_t levels = int64_t{1} << bits;
  Vals parts;
  for (int64_t used = bits; used < 8; used += bits) {
    Val higher = (rest / levels).op("floor");
    parts.push_back(rest - higher * levels);
    rest = higher;
  }
  parts.push_back(rest);
  if (first == FirstStep::InHighBits) std::ranges::reverse(parts);
  return cat(parts, -1).flatten(-2) - stepOffset(bits);
}

// ---- Linear layers

/// A matrix as [panels, columns, 16], with rows of zeros to fill the last panel.
Val inPanels(Val matrix) {
  if (!matrix) return matrix;
  Sym missing = (kStepPanelWidth - matrix.size(0) % kStepPanelWidth) % kStepPanelWidth;
  if (missing != 0) matrix = padded(matrix, 0, 0, missing);
  return matrix.view({-1, kStepPanelWidth, matrix.size(1)}).transpose(1, 2);
}

Vals groupLinear(Call& c) {
  Val x = c.input(), weight = c["weight"], scales = c["scales"];
  Sym outputs = weight.size(0), depth = weight.size(1);
  int64_t bits = c.integer("bits");
  bool fillsWords = (depth / scales.size(1)) % stepsPerWord(bits) == 0;
  if (!fillsWords || !weight.value()->constant)
    return timesComputedWeight(x, scaleGroups(weight.to(DType::F32), scales, c["zero_points"]));
  Val rows = x.view({product(std::span(x.shape()).first(x.rank() - 1)), depth});
  Val steps = c.b.constant(packInPanels(weight.value()->constant, bits));
  Val y = rows.op("ptec::quantized_panel_product", steps, inPanels(scales), inPanels(c["zero_points"]), bits);
  return y.slice(1, 0, outputs).view(withSize(x.shape(), -1, outputs));
}

/// The stock form is a loop that widens one panel at a time, so no memory is planned for the whole weight.
Vals multiplyPanelByPanel(Call& c) {
  Vals sliced{c["steps"], c["scales"]};
  if (c.has("zero_points")) sliced.push_back(c["zero_points"]);
  Val columns = c.input().transpose(0, 1);

  std::vector<std::unique_ptr<Graph>> bodies;
  Graph& body = *bodies.emplace_back(c.b.graph.sibling());
  Builder inner(body);
  inner.loc = c.b.loc;
  Vals panel;
  for (Val whole : sliced) {
    Shape shape(whole.shape().begin() + 1, whole.shape().end());
    panel.push_back(inner[body.addInput(whole.type().with(shape))].transpose(0, 1));
  }
  Val steps = unpackSteps(panel[0].flatten(1), c.integer("bits"));
  Val weight = scaleGroups(steps, panel[1], c.has("zero_points") ? panel[2] : Val());
  body.outputs.push_back(weight.op("matmul", inner[body.addInput(columns.type())]).value());

  Val stacked = c.b.call(c.b.graph.ops()[kScan], {Operands(), sliced, Vals{columns}}, std::move(bodies))[0];
  return stacked.flatten(0, 1).transpose(0, 1);
}

// ---- Embedding tables

Val rowsAt(Val table, Val indices) { return table ? table.op("embedding", indices) : table; }

Vals groupEmbedding(Call& c) {
  Val table = c["weight"], indices = c["indices"];
  bool packs = c.integer("bits") == 4 && table.value()->constant && table.size(1) % 2 == 0;
  Val steps = packs ? unpackSteps(rowsAt(c.b.constant(packInPairs(table.value()->constant)), indices), 4)
                    : rowsAt(table, indices).to(DType::F32);
  return scaleGroups(steps, rowsAt(c["scales"], indices), rowsAt(c["zero_points"], indices));
}

/// ExecuTorch's own tables, whose kernels are not among its portable ones.
template <int Bits>
Vals executorchEmbedding(Call& c) {
  DType dtype = c.op().infer(c)[0].dtype;
  Val table = c["weight"], indices = c["indices"];
  if (table.value()->constant && !indices.value()->constant) table = keptNarrow(table);
  auto perGroup = [&](Val numbers) { return numbers ? rowsAt(numbers.view({table.size(0), -1}), indices) : numbers; };
  Val bytes = rowsAt(table, indices);
  FirstStep first = Bits == 4 ? FirstStep::InHighBits : FirstStep::InLowBits;
  Val steps = Bits == 8 ? bytes.to(DType::F32) : unpackSteps(bytes, Bits, first);
  return scaleGroups(steps, perGroup(c["weight_scales"]), perGroup(c["weight_zero_points"])).to(dtype);
}

constexpr OpDef kPacked[] = {
    {.schema = "ptec::quantized_group_linear(Tensor input, Tensor weight, Tensor scales, int bits, Tensor? "
               "zero_points=None) -> Tensor",
     .decompose = groupLinear},
    {.schema = "ptec::quantized_panel_product", .traits = HasStockForm, .decompose = multiplyPanelByPanel},
    {.schema = "ptec::quantized_embedding(Tensor indices, Tensor weight, Tensor scales, int bits, Tensor? "
               "zero_points=None) -> Tensor",
     .decompose = groupEmbedding},
    {.schema = "quantized_decomposed::embedding_byte", .decompose = executorchEmbedding<8>},
    {.schema = "quantized_decomposed::embedding_byte.dtype", .decompose = executorchEmbedding<8>},
    {.schema = "quantized_decomposed::embedding_4bit", .decompose = executorchEmbedding<4>},
    {.schema = "quantized_decomposed::embedding_4bit.dtype", .decompose = executorchEmbedding<4>},
    {.schema = "quantized_decomposed::embedding_2bit", .decompose = executorchEmbedding<2>},
    {.schema = "quantized_decomposed::embedding_2bit.dtype", .decompose = executorchEmbedding<2>},
};

}  // namespace

std::span<const OpDef> packedOps() { return kPacked; }

}  // namespace ptec
