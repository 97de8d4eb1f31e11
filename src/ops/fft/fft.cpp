#include "ops/fft/fft.h"

#include <atomic>

#include "ops/fft/plan.h"
#include "support/checked.h"
#include "support/complex.h"

#include "support/processor.h"

namespace ptec::fft {
namespace {

double scaleOf(const Transform& transform) {
  auto length = static_cast<double>(transform.length.fixed());
  if (transform.divisor == Divisor::One) return 1;
  return 1 / (transform.divisor == Divisor::Length ? length : std::sqrt(length));
}

/// The widest plan whose lanes the lines can mostly fill.
std::unique_ptr<Plan> planFor(const Job& job, DType dtype) {
  if (dtype == DType::F64) return planOneDouble(job);
#ifdef __x86_64__
  if (job.lines > 6 && hasAvx2()) return planEightFloats(job);
#endif
  return job.lines > 2 ? planFourFloats(job) : planOneFloat(job);
}

}  // namespace

Divisor divisorNumbered(int64_t number) {
  check(number >= 0 && number <= 2, "a Fourier transform has a normalization of 0, 1 or 2, not {}", number);
  return static_cast<Divisor>(number);
}

Transform Transform::of(const Args& a) {
  int64_t real = a.integer("real_side");
  check(real >= 0 && real <= 2, "a Fourier transform has no side {}", real);
  return {a.flag("inverse") ? Direction::Inverse : Direction::Forward, static_cast<Real>(real),
          divisorNumbered(a.integer("normalization")), a.sym("length")};
}

Signal::Signal(const Tensor& tensor) : real{partType(tensor.dtype), tensor.sizes, tensor.data} {
  if (!isComplex(tensor.dtype)) return;
  imaginary = real.at(1);
  step = 2;
}

void run(const Kernel& k, const Transform& transform, int dim, const Signal& in, const Signal& out) {
  if (out.real.numel() == 0) return;
  // Bluestein's method pads to under four times the length, and an element is two vectors.
  constexpr int64_t kLongest = PTRDIFF_MAX / (4 * 2 * 4 * sizeof(float));
  int64_t length = transform.length.fixed();
  require(length <= kLongest, Code::Memory, "a Fourier transform of length {} does not fit in memory", length);

  auto sideOf = [&](const Signal& signal) {
    return Job::Side{signal.real.data, signal.imaginary, signal.step, narrow<ptrdiff_t>(signal.real.sizes[dim])};
  };
  Axis axis(out.real, dim);
  Job job{.in = sideOf(in),
          .out = sideOf(out),
          .inner = narrow<ptrdiff_t>(axis.inner),
          .lines = narrow<ptrdiff_t>(axis.lanes()),
          .length = narrow<ptrdiff_t>(length),
          .used = narrow<ptrdiff_t>(std::min(in.real.sizes[dim], transform.inputSize().fixed())),
          .isForward = transform.direction == Direction::Forward,
          .scale = scaleOf(transform)};
  std::unique_ptr<Plan> plan = planFor(job, in.real.dtype);

  constexpr int64_t kCostPerElement = 16;
  std::atomic<bool> lacksMemory = false;
  k.forRanges((job.lines + plan->width - 1) / plan->width, kCostPerElement * length, [&](int64_t first, int64_t end) {
    try {
      plan->transformGroups(static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(end));
    } catch (const std::bad_alloc&) {
      lacksMemory = true;
    }
  });
  if (lacksMemory) throw std::bad_alloc();
}

}  // namespace ptec::fft
