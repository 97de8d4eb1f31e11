// Matrix products. All become `linear` or `matmul`, which backends take whole; the rest end as `mm`, `addmm` or `bmm`.
#include "compiler/decompose/families.h"
#include "compiler/ir/quantized.h"

namespace ptec {
namespace {

Shape withoutLast(Shape shape, int count) {
  shape.resize(shape.size() - count);
  return shape;
}

Shape followedBy(Shape shape, const Shape& rest) {
  shape.insert(shape.end(), rest.begin(), rest.end());
  return shape;
}

/// Calls a kernel without coming back to its decomposition.
Val kernel(Builder& b, std::string_view name, std::vector<Arg> args) {
  const Op& op = b.graph.ops()[name];
  op.complete(args);
  return b.append(op, std::move(args))[0];
}

Types inferLinear(const Args& a) {
  const Type& x = a.self();
  const Type& weight = a.type("weight");
  checkRank(weight, 2, "a linear layer's weight");
  check(x.rank() > 0 && x.dtype == weight.dtype, "{} cannot be multiplied by the weight {}", x, weight);
  sameSize(x.size(-1), weight.size(1), "the input's and the weight's features");
  checkOptional(a, "bias", x.with({weight.size(0)}));
  return {x.with(followedBy(withoutLast(x.shape, 1), {weight.size(0)}))};
}

Vals lowerLinear(Call& c) {
  Shape shape = inferLinear(c)[0].shape;
  Val x = c.input();
  Val weight = c["weight"];
  Val bias = c["bias"];
  Val rows = x.view({product(withoutLast(shape, 1)), x.size(-1)});
  // Transposing a weight that an embedding also reads would store it twice, so transpose the product instead.
  if (weight.value()->constant && weight.value()->uses > 1) {
    Val y = kernel(c.b, "aten::mm", {weight, rows.transpose(0, 1)}).transpose(0, 1);
    return (bias ? y + bias : y).view(shape);
  }
  Val columns = weight.transpose(0, 1);
  Val y = bias ? kernel(c.b, "aten::addmm", {bias, rows, columns}) : kernel(c.b, "aten::mm", {rows, columns});
  return y.view(shape);
}

Vals linear(Call& c) {
  Val weight = c["weight"];
  Val bias = c["bias"];
  bool isLayer = weight.rank() == 2 && (weight.value()->constant || weight.value()->from(kDequantize));
  if (isLayer && bias && bias.value()->constant && bias.shape() == Shape{weight.size(0)})
    return c.input().op("ptec::linear", weight, bias);
  Val y = isLayer ? c.input().op("ptec::linear", weight) : c.input().op("matmul", weight.op("t"));
  return bias ? y + bias : y;
}

Types inferBatchedProduct(const Args& a) {
  const Type& x = a.self();
  const Type& y = a.type("other");
  check(x.rank() >= 2 && y.rank() >= 2 && x.dtype == y.dtype, "{} and {} cannot be multiplied", x, y);
  sameSize(x.size(-1), y.size(-2), "the inner sizes");
  return {x.with(followedBy(broadcast(withoutLast(x.shape, 2), withoutLast(y.shape, 2)), {x.size(-2), y.size(-1)}))};
}

Vals lowerBatchedProduct(Call& c) {
  Shape shape = inferBatchedProduct(c)[0].shape;
  Shape batch = withoutLast(shape, 2);
  auto stacked = [&](Val x) {
    return x.expand(followedBy(batch, {x.size(-2), x.size(-1)})).view({product(batch), x.size(-2), x.size(-1)});
  };
  return kernel(c.b, "aten::bmm", {stacked(c.input()), stacked(c["other"])}).view(shape);
}

Val multiply(Val x, Val y) {
  check(x.rank() > 0 && y.rank() > 0, "a rank-0 tensor has no matrix product");
  if (y.rank() == 1) return multiply(x, y.unsqueeze(1)).squeeze(-1);
  if (y.rank() == 2 && y.value()->constant) return x.op("ptec::linear", y.transpose(0, 1));
  if (x.rank() == 1) return multiply(x.unsqueeze(0), y).squeeze(-2);
  // One tall product is faster than a batch that repeats `y`.
  if (y.rank() == 2 && x.rank() > 2)
    return multiply(x.flatten(0, -2), y).view(followedBy(withoutLast(x.shape(), 1), {y.size(1)}));
  return x.op("ptec::matmul", y);
}

Vals matmul(Call& c) {
  Val a = c.input();
  Val b = c.b.number(c.all()[1]);
  // A matrix product would pad each element of a vector to a whole tile.
  bool areVectors = a.rank() == 1 && a.dtype() == DType::F32 && b.dtype() == DType::F32 && a.shape() == b.shape();
  return areVectors ? a.op("ptec::dot", b) : multiply(a, b);
}

/// beta * self + alpha * product. A beta of 0 hides even a NaN in `self`.
Val scaledSum(const Call& c, Val product) {
  auto scaled = [&](Val x, std::string_view factor) {
    return c.arg(factor).isNumber() && c.number(factor) == 1 ? x : x * c[factor].to(x.dtype());
  };
  checkBroadcastsTo(c.self().shape, product.shape());
  product = scaled(product, "alpha");
  if (c.arg("beta").isNumber() && c.number("beta") == 0) return product;
  return product + scaled(c.input(), "beta");
}

Val secondTimesThird(const Call& c) { return multiply(c.b.number(c.all()[1]), c.b.number(c.all()[2])); }
Vals addProduct(Call& c) { return scaledSum(c, secondTimesThird(c)); }

Vals dot(Call& c) {
  checkRank(c.self(), 1, "a vector");
  return matmul(c);
}

constexpr OpDef kProducts[] = {
    {.schema = "ptec::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
     .traits = Late | RoundsOnce,
     .infer = inferLinear,
     .decompose = lowerLinear},
    {.schema = "ptec::matmul(Tensor self, Tensor other) -> Tensor",
     .traits = Late | RoundsOnce,
     .infer = inferBatchedProduct,
     .decompose = lowerBatchedProduct},
    {.schema = "aten::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = linear},
    {.schema = "aten::matmul(Tensor self, Tensor other) -> Tensor", .traits = RoundsOnce, .decompose = matmul},
    {.schema = "aten::linalg_matmul(Tensor self, Tensor other) -> Tensor", .traits = RoundsOnce, .decompose = matmul},
    {.schema = "aten::mv(Tensor self, Tensor vec) -> Tensor", .traits = RoundsOnce, .decompose = matmul},
    {.schema = "ptec::dot", .decompose = [](Call& c) -> Vals { return (c.input() * c["other"]).sum({0}); }},
    {.schema = "aten::dot(Tensor self, Tensor tensor) -> Tensor", .traits = RoundsOnce, .decompose = dot},
    {.schema = "aten::vdot(Tensor self, Tensor other) -> Tensor", .traits = RoundsOnce, .decompose = dot},
    {.schema = "aten::mm", .decompose = matmul},
    {.schema = "aten::bmm", .decompose = matmul},
    {.schema = "aten::addmm", .decompose = addProduct},
    {.schema = "aten::addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = addProduct},
    {.schema = "aten::baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = addProduct},
    {.schema = "aten::addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return scaledSum(c, secondTimesThird(c).sum({0}).to(c.self().dtype)); }},
    {.schema = "aten::addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return scaledSum(c, c["vec1"].unsqueeze(1) * c["vec2"]); }},
};

}  // namespace

std::span<const OpDef> productOps() { return kProducts; }

}  // namespace ptec
