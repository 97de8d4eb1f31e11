// Random numbers, all from the kernels `rand` and `randn`. They follow PyTorch's distributions, but not its sequence.
#include <numbers>

#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Shape drawnShape(const Call& c) { return c.has("size") ? c.syms("size") : c.self().shape; }
DType drawnType(const Call& c, DType otherwise) { return c.dtypeOr(c.has("self") ? c.self().dtype : otherwise); }

/// Uniform in [0, 1). In float64, so that tails and large ranges are not coarse.
Val unit(const Call& c) { return c.b.op("rand", drawnShape(c), DType::F64); }
Val standardExponential(const Call& c) { return -(-unit(c)).op("log1p"); }

template <OpName kernel>
Vals like(Call& c) {
  return c.b.op(kernel.text, c.self().shape, c.dtypeOr(c.self().dtype));
}

Vals uniform(Call& c) {
  Val low = c["from"].to(c.self().dtype);
  Val high = c["to"].to(c.self().dtype);
  return low + c.input().op("rand_like") * (high - low);
}

Vals integers(Call& c) {
  Sym low = c.has("low") ? c.sym("low") : 0;
  return ((unit(c) * (c.sym("high") - low)).to(DType::I64) + low).to(drawnType(c, DType::I64));
}

Vals normal(Call& c) {
  Val mean = c["mean"];
  Val deviation = c["std"];
  bool isShaped = c.has("size") || c.has("self");
  Shape shape = isShaped ? drawnShape(c) : broadcast(mean.shape(), deviation.shape());
  DType dtype = drawnType(c, resultType(std::array{mean.type(), deviation.type()}));
  return c.b.op("randn", shape, dtype) * deviation + mean;
}

Vals bernoulli(Call& c) { return (unit(c) < (c.has("p") ? c["p"] : c.input())).to(c.self().dtype); }

Vals cauchy(Call& c) {
  return (c["median"] + c["sigma"] * ((unit(c) - 0.5) * std::numbers::pi).op("tan")).to(c.self().dtype);
}

Vals geometric(Call& c) {
  return ((standardExponential(c) / -(-c["p"].to(DType::F64)).op("log1p")).op("floor") + 1).to(c.self().dtype);
}

Vals permutation(Call& c) {
  Sym count = c.sym("n");
  return c.b.op("rand", Shape{count}, DType::F64).ops("topk", count)[1].to(c.dtypeOr(DType::I64));
}

/// Without replacement, draws the categories with the largest weight / Exponential(1), as PyTorch does.
Vals multinomial(Call& c) {
  Val weights = c.input().to(DType::F64);
  Sym count = c.sym("num_samples");
  c.b.assertTrue(weights >= 0, "multinomial's weights are not negative");
  if (!c.flag("replacement")) return (weights / standardExponential(c)).ops("topk", count)[1];
  Val bounds = weights.op("cumsum", -1);
  Val total = bounds.slice(-1, bounds.size(-1) - 1, bounds.size(-1));
  Val draws = c.b.op("rand", withSize(weights.shape(), -1, count), DType::F64) * total;
  return bounds.op("searchsorted.Tensor", draws, /*out_int32=*/false, /*right=*/true);
}

constexpr OpDef kRandom[] = {
    {.schema = "aten::rand_like(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     .traits = Random,
     .decompose = like<"rand">},
    {.schema = "aten::randn_like(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     .traits = Random,
     .decompose = like<"randn">},
    {.schema = "aten::uniform(Tensor self, float from=0.0, float to=1.0) -> Tensor",
     .traits = Random,
     .decompose = uniform},
    {.schema = "aten::randint(SymInt high, SymInt[] size, *, ScalarType? dtype=i64) -> Tensor",
     .traits = Random,
     .decompose = integers},
    {.schema = "aten::randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=i64) -> Tensor",
     .traits = Random,
     .decompose = integers},
    {.schema = "aten::randint_like(Tensor self, SymInt high, *, ScalarType? dtype=None) -> Tensor",
     .traits = Random,
     .decompose = integers},
    {.schema =
         "aten::randint_like.low_dtype(Tensor self, SymInt low, SymInt high, *, ScalarType? dtype=None) -> Tensor",
     .traits = Random,
     .decompose = integers},
    {.schema = "aten::randperm(SymInt n, *, ScalarType? dtype=i64) -> Tensor",
     .traits = Random,
     .decompose = permutation},
    {.schema = "aten::normal.Tensor_Tensor(Tensor mean, Tensor std) -> Tensor", .traits = Random, .decompose = normal},
    {.schema = "aten::normal.Tensor_float(Tensor mean, float std=1.0) -> Tensor",
     .traits = Random,
     .decompose = normal},
    {.schema = "aten::normal.float_Tensor(float mean, Tensor std) -> Tensor", .traits = Random, .decompose = normal},
    {.schema = "aten::normal.float_float(float mean, float std, SymInt[] size, *, ScalarType? dtype=None) -> Tensor",
     .traits = Random,
     .decompose = normal},
    {.schema = "aten::normal_functional(Tensor self, float mean=0.0, float std=1.0) -> Tensor",
     .traits = Random,
     .decompose = normal},
    {.schema = "aten::log_normal(Tensor self, float mean=1.0, float std=2.0) -> Tensor",
     .traits = Random,
     .decompose = [](Call& c) -> Vals { return normal(c)[0].op("exp"); }},
    {.schema = "aten::exponential(Tensor self, float lambd=1.0) -> Tensor",
     .traits = Random,
     .decompose = [](Call& c) -> Vals { return (standardExponential(c) / c["lambd"]).to(c.self().dtype); }},
    {.schema = "aten::cauchy(Tensor self, float median=0.0, float sigma=1.0) -> Tensor",
     .traits = Random,
     .decompose = cauchy},
    {.schema = "aten::geometric(Tensor self, float p) -> Tensor", .traits = Random, .decompose = geometric},
    {.schema = "aten::bernoulli(Tensor self) -> Tensor", .traits = Random, .decompose = bernoulli},
    {.schema = "aten::bernoulli.p(Tensor self, float p) -> Tensor", .traits = Random, .decompose = bernoulli},
    {.schema = "aten::bernoulli.Tensor(Tensor self, Tensor p) -> Tensor", .traits = Random, .decompose = bernoulli},
    {.schema = "aten::multinomial(Tensor self, SymInt num_samples, bool replacement=False) -> Tensor",
     .traits = Random,
     .decompose = multinomial},
};

}  // namespace

std::span<const OpDef> randomOps() { return kRandom; }

}  // namespace ptec
