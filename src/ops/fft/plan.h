// A Fourier transform that is ready to run. This header is also compiled for AVX2, so it needs nothing else of ours.
#pragma once

#include <cstddef>
#include <memory>

namespace ptec::fft {

/// The lines to transform, in tensors that are seen as [outer, size, inner].
struct Job {
  struct Side {
    void* real;
    /// Null for a real tensor.
    void* imaginary;
    /// How many floats apart the elements of each part are.
    ptrdiff_t step;
    ptrdiff_t size;
  };

  Side in, out;
  ptrdiff_t inner, lines;
  ptrdiff_t length;
  /// How many elements of each input line count.
  ptrdiff_t used;
  bool isForward;
  double scale;
};

/// Transforms `width` lines at once, one in each lane of a vector. A line gets the same bits at every width.
class Plan {
 public:
  explicit Plan(ptrdiff_t width) : width(width) {}
  Plan(const Plan&) = delete;
  virtual ~Plan() = default;

  /// Each group is `width` lines, or those that are left.
  virtual void transformGroups(ptrdiff_t first, ptrdiff_t end) const = 0;

  const ptrdiff_t width;
};

std::unique_ptr<Plan> planOneDouble(const Job& job);
std::unique_ptr<Plan> planOneFloat(const Job& job);
std::unique_ptr<Plan> planFourFloats(const Job& job);
/// Only on x86-64, with AVX2.
std::unique_ptr<Plan> planEightFloats(const Job& job);

}  // namespace ptec::fft
