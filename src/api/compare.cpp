#include "api/compare.h"

#include "support/math.h"

namespace ptec {
namespace {

template <class T>
std::vector<T> elementsOf(const Tensor& tensor) {
  std::vector<T> values(tensor.numel());
  convertElements(tensor.dtype, tensor.data, 1, dtypeOf<T>(), values.data(), tensor.numel());
  return values;
}

}  // namespace

Difference compare(const Tensor& actual, const Tensor& expected) {
  // NumPy has no bfloat16, so such answers are stored as float32.
  bool sameDType = actual.dtype == expected.dtype || (actual.dtype == DType::BF16 && expected.dtype == DType::F32);
  if (!sameDType || actual.sizes != expected.sizes)
    return {format("it is {}, but should be {}", actual, expected), math::kInfinity, math::kInfinity, -math::kInfinity};

  Difference difference;
  std::vector<double> got = elementsOf<double>(actual), wanted = elementsOf<double>(expected);
  double magnitude = 0, signal = 0, noise = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(got[i]) || !std::isfinite(wanted[i])) {
      bool agrees = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
      if (!agrees && difference.problem.empty())
        difference.problem = format("element {} is {}, but should be {}", i, got[i], wanted[i]);
      continue;
    }
    double error = std::abs(got[i] - wanted[i]);
    difference.largest = std::max(difference.largest, error);
    magnitude = std::max(magnitude, std::abs(wanted[i]));
    signal += wanted[i] * wanted[i];
    noise += error * error;
  }
  // Doubles cannot tell all 64-bit integers apart.
  if (actual.dtype == DType::I64 && difference.largest == 0 &&
      elementsOf<int64_t>(actual) != elementsOf<int64_t>(expected))
    difference.largest = noise = 1;
  difference.share = difference.largest == 0 ? 0 : difference.largest / magnitude;
  difference.snr = noise == 0 ? math::kInfinity : 10 * math::log10(signal / noise);
  return difference;
}

double defaultTolerance(DType dtype) {
  switch (dtype) {
    case DType::F64: return 1e-9;
    case DType::F32: return 1e-4;
    case DType::F16: return 5e-3;
    case DType::BF16: return 4e-2;
    default: return 0;
  }
}

}  // namespace ptec
