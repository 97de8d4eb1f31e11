// Operators that count: what they read or write, and often how much, depends on a mask or on repeats.
#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"
#include "ops/kernels/words.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

Bytes flagsOf(const Kernel& k, const Tensor& tensor, const Dims& sizes) {
  return spreadTo(k, tensor, DType::Bool, sizes).bytes();
}

int64_t countSet(Bytes flags) {
  return vectorized([flags] { return std::ssize(flags) - std::count(flags.begin(), flags.end(), uint8_t{0}); });
}

Sym countUpTo(const Sym& limit) { return limit == 0 ? 0 : Sym::unknown({0, limit.upperBound()}); }

Types inferNonzero(const Args& a) { return {{DType::I64, {countUpTo(a.self().numel()), a.self().rank()}}}; }

void nonzero(Kernel& k) {
  const Dims& sizes = k.input().sizes;
  Bytes flags = flagsOf(k, k.input(), sizes);
  k.resizeOut(0, {countSet(flags), sizes.size()});
  auto* out = k.out().as<int64_t>();
  if (k.out().numel() == 0) return;
  // First the flat positions. Each is written, and kept only if it is marked, since a branch would be mispredicted.
  const int64_t count = k.out().size(0), rank = sizes.size();
  for (int64_t i = 0, found = 0; found < count; ++i) {
    out[found * rank] = i;
    found += static_cast<int64_t>(flags[i] != 0);
  }
  if (rank == 1) return;
  // They rise, so the row only ever has to be advanced.
  Dims rows = sizes;
  rows.pop_back();
  Dims row = Dims::filled(rank - 1, 0);
  const int64_t length = sizes.back();
  for (int64_t i = 0, rowStart = 0; i < count; ++i, out += rank) {
    for (; out[0] >= rowStart + length; rowStart += length) advance(row, rows);
    out[rank - 1] = out[0] - rowStart;
    for (int d = 0; d + 1 < rank; ++d) out[d] = row[d];
  }
}

Shape maskedShape(const Args& a) { return broadcast(a.self().shape, a.type("mask").shape); }

Types inferMaskedSelect(const Args& a) { return {a.self().with(Shape{countUpTo(product(maskedShape(a)))})}; }

void maskedSelect(Kernel& k) {
  Dims sizes = fixedDims(maskedShape(k));
  Bytes flags = flagsOf(k, k["mask"], sizes);
  Tensor from = spreadTo(k, k.input(), k.input().dtype, sizes);
  int64_t count = countSet(flags);
  k.resizeOut(0, {count});
  withWordOf(from.dtype, [&]<class Word>(Word) {
    const Word* x = from.as<Word>();
    Word* y = k.out().as<Word>();
    for (int64_t i = 0, next = 0; next < count; ++i) {
      y[next] = x[i];
      next += flags[i] != 0 ? 1 : 0;
    }
  });
}

void maskedScatter(Kernel& k) {
  const Tensor& out = k.out();
  Bytes flags = flagsOf(k, k["mask"], out.sizes);
  Tensor source = k.converted(k["source"], out.dtype);
  require(countSet(flags) <= source.numel(), Code::Execution, "the mask marks {} elements, but the source has only {}",
          countSet(flags), source.numel());
  copyInto(k, k.input(), out);
  withWordOf(out.dtype, [&]<class Word>(Word) {
    const Word* next = source.as<Word>();
    Word* y = out.as<Word>();
    for (size_t i = 0; i < flags.size(); ++i) {
      if (flags[i]) y[i] = *next++;
    }
  });
}

Types inferRepeats(const Args& a) {
  check(a.self().rank() == 1 && isInteger(a.self().dtype), "the repeats must be a vector of integers, not {}",
        a.self());
  return {a.self().with(Shape{a.has("output_size") ? a.sym("output_size") : countUpTo(Range::kUnbounded)})};
}

void repeatPositions(Kernel& k) {
  std::span counts(elements<int64_t>(k, k.input()), k.input().numel());
  Sym total = 0;
  for (int64_t count : counts) {
    require(count >= 0, Code::Execution, "an element cannot be repeated {} times", count);
    total += count;
  }
  require(!k.has("output_size") || total == k.sym("output_size"), Code::Execution,
          "the repeats add up to {}, which is not output_size", total);
  k.resizeOut(0, {total.fixed()});
  Result<int64_t> result(k);
  int64_t* out = result.data();
  for (size_t i = 0; i < counts.size(); ++i) out = std::fill_n(out, counts[i], i);
}

constexpr OpDef kMasks[] = {
    {.schema = "aten::nonzero(Tensor self) -> Tensor",
     .out = "nonzero.out",
     .traits = Moves,
     .infer = inferNonzero,
     .kernel = nonzero},
    {.schema = "aten::masked_select(Tensor self, Tensor mask) -> Tensor",
     .out = "masked_select.out",
     .traits = Moves,
     .infer = inferMaskedSelect,
     .kernel = maskedSelect},
    {.schema = "aten::masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor",
     .out = "masked_scatter.out",
     .traits = Moves,
     .infer = [](const Args& a) -> Types { return {a.self().with(maskedShape(a))}; },
     .kernel = maskedScatter},
    {.schema = "aten::repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor",
     .out = "repeat_interleave.Tensor_out",
     .traits = Moves,
     .infer = inferRepeats,
     .kernel = repeatPositions},
};

}  // namespace

std::span<const OpDef> maskKernels() { return kMasks; }

}  // namespace ptec
