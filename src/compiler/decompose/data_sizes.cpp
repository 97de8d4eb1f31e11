// Operators that read the sizes of their results from their operands' values.
#include "compiler/decompose/data_sizes.h"

#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Vals bincount(Call& c) {
  constexpr int64_t kUsualBins = 1 << 16;
  check(c.self().rank() == 1 && isInteger(c.self().dtype), "bincount takes a vector of integers, not {}", c.self());
  Sym minLength = c.sym("minlength");
  check(mayBeAtMost(0, minLength), "bincount's minlength cannot be {}", minLength);
  if (c.self().numel() == 0) return c.b.full({minLength}, 0, DType::I64);

  Val values = c.input().to(DType::I64);
  Val addends = filledLike(values, 1);
  if (Val weights = c["weights"]) {
    checkRank(weights.type(), 1, "bincount's weights");
    sameSize(weights.size(0), values.size(0), "the numbers of weights and values");
    addends = weights.to(weights.dtype() == DType::F32 ? DType::F32 : DType::F64);
  }
  c.b.assertTrue(~(values < 0).op("any"), "bincount's values are not negative");
  Val lastBin = cat({values, c.b.full({1}, minLength - 1, DType::I64)}, 0).amax({0});
  int64_t guess = std::max(kUsualBins, 2 * std::min<int64_t>(minLength.upperBound(), INT32_MAX));
  Sym bins = resultSizeFrom(c, 0, lastBin + 1, std::max<int64_t>(minLength.range().min, 0), guess);
  return c.b.full({bins}, 0, addends.dtype()).op("scatter_add", 0, values, addends);
}

Vals splitAtTensor(Call& c) {
  Val given = c["tensor_indices_or_sections"];
  check(given.rank() <= 1 && given.dtype() == DType::I64, "tensor_split cannot split at {}", given.type());
  if (given.rank() == 0) {
    supportOnly(given.value()->constant != nullptr,
                "the number of sections must be fixed; give tensor_split an int, not a tensor");
    return c.input().ops("tensor_split.sections", c.b.defineSize(given, {}), c.dim());
  }
  Sym size = c.self().size(c.dim());
  Shape positions;
  for (Val position : minimum(maximum(wrapIndices(given, size), 0), size).ops("unbind.int", 0))
    positions.push_back(c.b.defineSize(position, {0, size.upperBound()}));
  return c.input().ops("tensor_split.indices", positions, c.dim());
}

Vals uniqueWithoutCounts(Call& c) {
  Vals results = c.input().ops("_unique2", c.arg("sorted"), c.arg("return_inverse"));
  return {results[0], results[1]};
}

constexpr OpDef kDataSizes[] = {
    {.schema = "aten::bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor",
     .decompose = bincount},
    {.schema = "aten::tensor_split.tensor_indices_or_sections(Tensor(a) self, Tensor tensor_indices_or_sections, int "
               "dim=0) -> Tensor(a)[]",
     .decompose = splitAtTensor},
    {.schema = "aten::_unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)",
     .decompose = uniqueWithoutCounts},
};

}  // namespace

Sym resultSizeFrom(const Call& c, int64_t dim, Val count, int64_t min, int64_t guessedMax) {
  const Node* source = c.b.source;
  // Without a record of this very call, there is neither a bound nor a name that --max-dim would know.
  bool isRecorded = source && source->op == &c.op() && source->results.size() == 1;
  if (!isRecorded) return c.b.boundedSize(count, {min, guessedMax}, "");

  Sym recorded = source->result()->type.size(dim);
  std::string name = toString(recorded);
  if (recorded.upperBound() != Range::kUnbounded) return c.b.boundedSize(count, {min, recorded.upperBound()}, name);
  // The model may have checked for a minimum above the guess.
  guessedMax = std::max(guessedMax, 2 * std::clamp<int64_t>(recorded.range().min, 0, INT32_MAX));
  return c.b.boundedSize(count, {min, guessedMax}, name, Builder::Bound::Guessed);
}

std::span<const OpDef> dataSizeOps() { return kDataSizes; }

}  // namespace ptec
