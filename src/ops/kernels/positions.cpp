#include "ops/kernels/positions.h"

#include "ops/kernels/words.h"
#include "support/vectorized.h"

namespace ptec {

void refuseIndex(int64_t index, int64_t size) {
  fail(Code::Execution, "index {} is out of range for a dim of size {}", index, size);
}

void checkIndices(std::span<const int64_t> indices, int64_t size) {
  int64_t signs = vectorized([=] {
    int64_t bits = 0;
    for (int64_t index : indices) bits |= index | (size - 1 - index);
    return bits;
  });
  if (signs >= 0) return;
  for (int64_t index : indices) checkedIndex(index, size);
}

Tensor spreadTo(const Kernel& k, const Tensor& tensor, DType dtype, const Dims& sizes) {
  if (tensor.numel() == sizes.product()) return k.converted(tensor, dtype);
  Tensor copy{dtype, sizes, k.scratch<uint8_t>(static_cast<int64_t>(byteCount(dtype, sizes)))};
  copyInto(k, tensor, copy);
  return copy;
}

void readRuns(const Tensor& from, const ElementRuns& runs, void* to) {
  withWordOf(from.dtype, [&]<class Word>(Word) {
    const Word* in = from.as<Word>() + runs.base;
    auto* out = static_cast<Word*>(to);
    int64_t stride = runs.stride, length = runs.length;
    if (length == 1) {
      for (int64_t position : runs.positions) *out++ = in[position * stride];
    } else {
      for (int64_t position : runs.positions) out = std::copy_n(in + position * stride, length, out);
    }
  });
}

void writeRuns(const void* from, const ElementRuns& runs, const Tensor& to) {
  withWordOf(to.dtype, [&]<class Word>(Word) {
    const auto* in = static_cast<const Word*>(from);
    Word* out = to.as<Word>() + runs.base;
    int64_t stride = runs.stride, length = runs.length;
    if (length == 1) {
      for (int64_t position : runs.positions) out[position * stride] = *in++;
      return;
    }
    for (int64_t position : runs.positions) {
      std::copy_n(in, length, out + position * stride);
      in += length;
    }
  });
}

}  // namespace ptec
