// Matrix products and convolutions, which libraries do. A bias is left to whichever kernel reads the result.
#include "compiler/codegen/rules.h"

namespace ptec::codegen {
namespace {

Formulas withBias(const Node& node, Fuser& f, Formula* y, const Shape& biasShape) {
  const Value* bias = node.input("bias");
  return {bias ? apply(f, "$0 + $1", DType::F32, {y, reshaped(f, f[bias], biasShape)}) : y};
}

Formulas linear(const Node& node, Fuser& f) {
  const Shape& input = node.input()->type.shape;
  const Shape& result = node.result()->type.shape;
  Product work{1, product(std::span(input).first(input.size() - 1)), result.back(), input.back(), true};
  Formula* x = f.libraryOperand(node.input());
  Formula* weight = f.libraryOperand(node.input("weight"));
  f.assumeEqual(work.k, weight->type.size(1));
  return withBias(node, f, f.call(work, *x, *weight, result), {result.back()});
}

Formulas matmul(const Node& node, Fuser& f) {
  const Shape& result = node.result()->type.shape;
  auto stacked = [&](Value* value) {
    Shape shape = result;
    std::copy(value->type.shape.end() - 2, value->type.shape.end(), shape.end() - 2);
    return broadcast(f, f.libraryOperand(value), shape);
  };
  Formula* left = stacked(node.input(0));
  Formula* right = stacked(node.input(1));
  Product work{product(std::span(result).first(result.size() - 2)), left->type.size(-2), result.back(),
               left->type.size(-1)};
  f.assumeEqual(work.k, right->type.size(-2));
  return {f.call(work, *left, *right, result)};
}

Formulas convolve(const Node& node, Fuser& f) {
  Args a = node.args();
  const Shape& result = node.result()->type.shape;
  Convolution work{a.self().shape,         a.type("weight").shape,  result,
                   perDim(a, "stride", 2), perDim(a, "padding", 2), perDim(a, "dilation", 2),
                   a.integer("groups"),    a.flag("transposed")};
  Formula* x = f.libraryOperand(node.input());
  Formula* weight = f.libraryOperand(node.input("weight"));
  return withBias(node, f, f.call(work, *x, *weight, result), {result[1], 1, 1});
}

Refusal refusesDtype(const Node& node) {
  return unless(node.result()->type.dtype == DType::F32, "cuBLAS and cuDNN are given only float32");
}

Refusal refusesMatmul(const Node& node) {
  const Type& result = node.result()->type;
  Sym batch = product(std::span(result.shape).first(result.rank() - 2));
  Sym largest = batch * max(result.size(-1), result.size(-2)) * node.input()->type.size(-1);
  return largest.upperBound() >= (1 << 30) ? "a broadcast operand may have 2^30 elements or more" : refusesDtype(node);
}

Refusal refusesConvolution(const Node& node) {
  Args a = node.args();
  if (Refusal refusal = refusesVaryingArguments(node); !refusal.empty()) return refusal;
  for (int d = 0; d < 2 && a.flag("transposed"); ++d) {
    if (perDim(a, "output_padding", 2)[d] >= perDim(a, "stride", 2)[d])
      return "cuDNN needs an output padding below the stride";
  }
  return refusesDtype(node);
}

constexpr Rule kLibraryRules[] = {
    {"ptec::linear", linear, refusesDtype, true},
    {"ptec::matmul", matmul, refusesMatmul, true},
    {"aten::convolution", convolve, refusesConvolution, true},
};

}  // namespace

std::span<const Rule> libraryRules() { return kLibraryRules; }

}  // namespace ptec::codegen
