#include "compiler/quantize/find_layers.h"

#include "compiler/ir/quantized.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// A one-dimensional convolution sees its weight through a view.
Vals reshapeNarrowWeight(const Node& node, Builder& b) {
  const Node* widening = node.input()->from(kDequantize);
  const Type& viewed = node.result()->type;
  if (!widening || viewed.size(0) != node.input()->type.size(0) || viewed.rank() < 2) return {};
  std::vector<Arg> args = widening->arguments;
  args[0] = b[widening->input()].view(viewed.shape);
  return b.append(*widening->op, std::move(args));
}

/// A linear layer that is spelled with its weight transposed.
Vals findNarrowLinear(const Node& product, Builder& b) {
  const Node* transpose = product.input(1)->from("aten::permute_copy");
  if (!transpose || transpose->input()->type.rank() != 2 || !transpose->input()->from(kDequantize)) return {};
  bool swapsDims = wrapDim(transpose->args().integers("dims")[0], 2) == 1;
  return swapsDims ? b[product.input()].op("ptec::linear", transpose->input()) : Vals();
}

/// Such a layer sees the rows of its input through a view, which keeps their grids.
Vals reshapeChosenGrid(const Node& view, Builder& b) {
  const Node* chosen = view.input()->from(kOnChosenGrid);
  if (!chosen || view.result()->type.rank() == 0 || view.result()->type.size(-1) != view.input()->type.size(-1))
    return {};
  if (view.input()->type.rank() == 0 || chosen->input("low")->type.size(-1) != 1) return {};
  auto forEachRow = [](Shape shape) {
    shape.back() = 1;
    return shape;
  };
  const Shape& shape = view.result()->type.shape;
  auto end = [&](std::string_view name) {
    Val values = b[chosen->input(name)];
    if (values.numel() == 1) return values.view({});
    return values.expand(forEachRow(view.input()->type.shape)).view(forEachRow(shape));
  };
  return b[chosen->input()].view(shape).op(kOnChosenGrid, end("low"), end("high"));
}

/// The product of int8 steps and a constant, if `value` is one.
const Node* integerProductOf(const Value* value, DType steps) {
  const Node* product = value->from("aten::_int_mm");
  bool fits = product && product->input(0)->type.dtype == steps && product->input(1)->constant;
  return fits && product->input(1)->type.numel() != 0 ? product : nullptr;
}

/// On some processors torchao adds 128 to the steps, and subtracts what that adds to their product with the weight.
Vals cancelUnsignedShift(const Node& difference, Builder& b) {
  const Node* product = integerProductOf(difference.input(0), DType::U8);
  const Node* narrowing = product ? product->input(0)->from("aten::_to_copy") : nullptr;
  const Node* shift = narrowing ? narrowing->input()->from("aten::add.Tensor") : nullptr;
  const Node* widening = shift ? shift->input(0)->from("aten::_to_copy") : nullptr;
  if (!widening || widening->input()->type.dtype != DType::I8 || widening->result()->type.dtype != DType::I32)
    return {};
  auto isUnscaled = [](const Node& sum) {
    return sum.args().arg("alpha").isNumber() && sum.args().number("alpha") == 1;
  };
  const ConstantPtr& offset = shift->input(1)->constant;
  if (!isUnscaled(*shift) || !isUnscaled(difference) || !offset || offset->number() != 128.0) return {};
  Val weight = b[product->input(1)];
  Val correction = b[difference.input(1)];
  if (!correction.value()->constant || correction.shape() != Shape{1, weight.size(1)}) return {};
  Val differs = correction.ne(weight.sum({0}, /*keepdim=*/true) * 128).op("any");
  if (differs.value()->constant->number() != 0.0) return {};
  return b[widening->input()].view(narrowing->result()->type.shape).op("_int_mm", weight);
}

/// An integer kernel gives its sums as floats, so with scales of 1 it computes exactly this cast of their product.
Vals findIntegerLinear(const Node& cast, Builder& b) {
  const Node* product = integerProductOf(cast.input(), DType::I8);
  if (!product || cast.result()->type.dtype != DType::F32) return {};
  auto end = [&](int64_t step) { return b.full({}, step, DType::F32); };
  Val steps = b[product->input(0)].to(DType::F32);
  Val weight = b[product->input(1)].transpose(0, 1);
  Val ones = b.full({weight.size(0), 1}, 1, DType::F32);
  return steps.op(kOnChosenGrid, end(QuantizationGrid::kMin), end(QuantizationGrid::kMax))
      .op("ptec::linear", dequantized(weight, ones, 8));
}

constexpr Rule kSpellingRules[] = {
    {"reshape-narrow-weight", "aten::view_copy", reshapeNarrowWeight},
    {"reshape-chosen-grid", "aten::view_copy", reshapeChosenGrid},
    {"find-narrow-linear", "ptec::matmul", findNarrowLinear},
    {"cancel-unsigned-shift", "aten::sub.Tensor", cancelUnsignedShift},
    {"find-integer-linear", "aten::_to_copy", findIntegerLinear},
};

}  // namespace

void findQuantizedLayers(Graph& graph) { rewrite(graph, kSpellingRules); }

}  // namespace ptec
