// Operators that count: what they read or write, and often how much, depends on a mask or on repeats.
#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

/// `tensor` in `dtype`, broadcast to `sizes`.
Tensor spread(const Kernel& k, const Tensor& tensor, DType dtype, const Dims& sizes) {
  if (tensor.numel() == sizes.product()) return k.converted(tensor, dtype);
  Tensor copy{dtype, sizes, k.scratch<uint8_t>(static_cast<int64_t>(byteCount(dtype, sizes)))};
  copyInto(k, tensor, copy);
  return copy;
}

Bytes flagsOf(const Kernel& k, const Tensor& tensor, const Dims& sizes) {
  return spread(k, tensor, DType::Bool, sizes).bytes();
}
int64_t countSet(Bytes flags) { return std::ssize(flags) - std::ranges::count(flags, 0); }
Sym countUpTo(const Sym& limit) { return limit == 0 ? 0 : Sym::unknown({0, limit.upperBound()}); }

Types inferNonzero(const Args& a) { return {{DType::I64, {countUpTo(a.self().numel()), a.self().rank()}}}; }

void nonzero(Kernel& k) {
  const Dims& sizes = k.input().sizes;
  Bytes flags = flagsOf(k, k.input(), sizes);
  k.resizeOut(0, {countSet(flags), sizes.size()});
  auto* out = k.out().as<int64_t>();
  Dims position = Dims::filled(sizes.size(), 0);
  for (uint8_t flag : flags) {
    if (flag) out = std::copy(position.begin(), position.end(), out);
    advance(position, sizes);
  }
}

Shape maskedShape(const Args& a) { return broadcast(a.self().shape, a.type("mask").shape); }

Types inferMaskedSelect(const Args& a) { return {a.self().with(Shape{countUpTo(product(maskedShape(a)))})}; }

void maskedSelect(Kernel& k) {
  Dims sizes = fixedDims(maskedShape(k));
  Bytes flags = flagsOf(k, k["mask"], sizes);
  Tensor from = spread(k, k.input(), k.input().dtype, sizes);
  k.resizeOut(0, {countSet(flags)});
  int64_t next = 0;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i]) std::memcpy(k.out().at(next++), from.at(i), elementSize(from.dtype));
  }
}

void maskedScatter(Kernel& k) {
  const Tensor& out = k.out();
  Bytes flags = flagsOf(k, k["mask"], out.sizes);
  Tensor source = k.converted(k["source"], out.dtype);
  require(countSet(flags) <= source.numel(), Code::Execution, "the mask marks {} elements, but the source has only {}",
          countSet(flags), source.numel());
  copyInto(k, k.input(), out);
  int64_t next = 0;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i]) std::memcpy(out.at(i), source.at(next++), elementSize(out.dtype));
  }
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
