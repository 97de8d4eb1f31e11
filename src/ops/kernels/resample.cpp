// Resampling one dim by a table: each output is a weighted sum of a run of inputs.
#include <bit>
#include <cstring>

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

Types inferResample(const Args& a) {
  const Type &input = a.self(), &weights = a.type("weights");
  bool isBytes = input.dtype == DType::U8;
  if (!isBytes) checkFloat(input);
  check(input.rank() > 0 && weights.rank() == 2 && weights.dtype == (isBytes ? DType::I16 : input.dtype),
        "{} cannot be resampled with {}", input, weights);
  check(a.has("one") == isBytes, "`one` is for uint8 and nothing else");
  checkOptional(a, "one", {DType::I32});
  for (std::string_view name : {"starts", "counts"}) checkOptional(a, name, {DType::I64, {weights.size(0)}});
  Shape shape = input.shape;
  shape[a.dim()] = weights.size(0);
  return {input.with(shape)};
}

/// How many rows are resampled at once. Their sums do not wait for each other.
constexpr int64_t kResampledRows = 4;
template <class T>
using PerRow = std::array<T, kResampledRows>;

template <class T>
struct FloatBlend {
  using Element = T;
  using Weight = T;
  using Sum = T;

  T finish(T sum) const { return sum; }
};

struct ByteBlend {
  using Element = uint8_t;
  using Weight = int16_t;
  using Sum = int32_t;

  explicit ByteBlend(int32_t one) : half(one / 2), shift(std::countr_zero(static_cast<uint32_t>(one))) {
    require(one > 0 && one >> shift == 1, Code::Execution, "`one` must be a power of two, not {}", one);
  }

  uint8_t finish(int32_t sum) const { return static_cast<uint8_t>(std::clamp((sum + half) >> shift, 0, UINT8_MAX)); }

  /// Adds up to `count` taps in steps of eight, reading only the first `readable`. Gives how far it got.
  static int64_t addByEights(const PerRow<const uint8_t*>& rows, const int16_t* weights, int64_t count,
                             int64_t readable, PerRow<int32_t>& sums) {
    using Pixels = uint8_t __attribute__((vector_size(8)));
    using Weights = int16_t __attribute__((vector_size(16)));
    using Products = int32_t __attribute__((vector_size(32)));
    using Pairs = int32_t __attribute__((vector_size(16)));
    constexpr Weights kLanes{0, 1, 2, 3, 4, 5, 6, 7};
    Pairs totals[kResampledRows]{};
    int64_t tap = 0;
    for (; tap < count && tap + 8 <= readable; tap += 8) {
      Weights factors;
      std::memcpy(&factors, weights + tap, sizeof factors);
      factors &= kLanes < static_cast<int16_t>(std::min<int64_t>(count - tap, 8));
      for (int64_t r = 0; r < kResampledRows; ++r) {
        Pixels pixels;
        std::memcpy(&pixels, rows[r] + tap, sizeof pixels);
        // Multiplying and adding in pairs is one instruction.
        Products products = __builtin_convertvector(pixels, Products) * __builtin_convertvector(factors, Products);
        totals[r] += __builtin_shufflevector(products, products, 0, 2, 4, 6) +
                     __builtin_shufflevector(products, products, 1, 3, 5, 7);
      }
    }
    for (int64_t r = 0; r < kResampledRows; ++r) sums[r] += totals[r][0] + totals[r][1] + totals[r][2] + totals[r][3];
    return tap;
  }

  int32_t half;
  int shift;
};

template <class Blend>
class Resampling {
 public:
  Resampling(const Kernel& k, Blend blend)
      : blend_(blend),
        axis_(k.input(), k.dim()),
        outputs_(k["weights"].size(0)),
        taps_(k["weights"].size(1)),
        starts_(k["starts"].as<int64_t>()),
        counts_(k["counts"].as<int64_t>()),
        weights_(k["weights"].as<Weight>()),
        input_(k.input().as<Element>()),
        out_(k.out().as<Element>()) {
    for (int64_t i = 0; i < outputs_; ++i) {
      bool fits = starts_[i] >= 0 && counts_[i] >= 0 && counts_[i] <= taps_ && starts_[i] <= axis_.size - counts_[i];
      require(fits, Code::Execution, "{} elements from {} on cannot be resampled in a dim of size {}", counts_[i],
              starts_[i], axis_.size);
    }
  }

  void run(const Kernel& k) const {
    if (axis_.inner == 1) {
      k.forRanges(axis_.outer, outputs_ * taps_, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; row += kResampledRows) alongRows(row, end - 1);
      });
    } else {
      k.forRanges(axis_.outer * outputs_, axis_.inner * taps_, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) acrossRows(row / outputs_, row % outputs_);
      });
    }
  }

 private:
  using Element = Blend::Element;
  using Weight = Blend::Weight;
  using Sum = Blend::Sum;

  /// The row `last` stands in for those after it.
  void alongRows(int64_t first, int64_t last) const {
    Blend blend = blend_;  // A local copy need not be read again after each store.
    PerRow<const Element*> sources;
    PerRow<Element*> targets;
    for (int64_t r = 0; r < kResampledRows; ++r) {
      sources[r] = input_ + std::min(first + r, last) * axis_.size;
      targets[r] = out_ + std::min(first + r, last) * outputs_;
    }
    for (int64_t i = 0; i < outputs_; ++i) {
      PerRow<Sum> sums = sumsAlong(sources, i);
      for (int64_t r = 0; r < kResampledRows; ++r) targets[r][i] = blend.finish(sums[r]);
    }
  }

  PerRow<Sum> sumsAlong(PerRow<const Element*> rows, int64_t i) const {
    for (const Element*& row : rows) row += starts_[i];
    const Weight* weights = weights_ + i * taps_;
    PerRow<Sum> sums{};
    int64_t tap = 0;
    if constexpr (std::is_same_v<Blend, ByteBlend>) {
      int64_t readable = std::min(axis_.size - starts_[i], (outputs_ - i) * taps_);
      tap = ByteBlend::addByEights(rows, weights, counts_[i], readable, sums);
    }
    for (; tap < counts_[i]; ++tap) {
      for (int64_t r = 0; r < kResampledRows; ++r) sums[r] += rows[r][tap] * weights[tap];
    }
    return sums;
  }

  void acrossRows(int64_t plane, int64_t i) const {
    constexpr int64_t kColumns = 256;
    Blend blend = blend_;
    const Element* source = input_ + (plane * axis_.size + starts_[i]) * axis_.inner;
    Element* target = out_ + (plane * outputs_ + i) * axis_.inner;
    std::array<Sum, kColumns> sums;
    for (int64_t left = 0; left < axis_.inner; left += kColumns) {
      int64_t width = std::min(kColumns, axis_.inner - left);
      std::fill_n(sums.begin(), width, 0);
      for (int64_t tap = 0; tap < counts_[i]; ++tap) {
        const Element* row = source + tap * axis_.inner + left;
        Weight weight = weights_[i * taps_ + tap];
        for (int64_t x = 0; x < width; ++x) sums[x] += row[x] * weight;
      }
      for (int64_t x = 0; x < width; ++x) target[left + x] = blend.finish(sums[x]);
    }
  }

  Blend blend_;
  Axis axis_;
  int64_t outputs_, taps_;
  const int64_t *starts_, *counts_;
  const Weight* weights_;
  const Element* input_;
  Element* out_;
};

void resampleByTable(Kernel& k) {
  if (k.out().numel() == 0) return;
  if (k.has("one")) return Resampling(k, ByteBlend(*k["one"].as<int32_t>())).run(k);
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) { Resampling(k, FloatBlend<T>()).run(k); });
}

constexpr OpDef kResampling[] = {
    // Output `i` along `dim` weighs the `counts[i]` inputs from `starts[i]` on with the first of `weights[i]`.
    // The weights for uint8 are int16, in which `one` stands for 1.
    {.schema = "ptec::resample(Tensor self, int dim, Tensor starts, Tensor counts, Tensor weights, Tensor? one=None) "
               "-> Tensor",
     .out = "ptec::resample.out",
     .infer = inferResample,
     .kernel = resampleByTable},
};

}  // namespace

std::span<const OpDef> resampleKernels() { return kResampling; }

}  // namespace ptec
