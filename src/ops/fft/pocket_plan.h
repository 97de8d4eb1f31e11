// pocketfft transforms one line in place, of floats or of vectors. This gathers the lines for it.
//
// Define PTEC_POCKETFFT first, as a namespace for this copy of pocketfft. The linker then cannot mix it up with a copy
// for another instruction set, or with one that the app has.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "ops/fft/plan.h"
#include "support/math.h"

// pocketfft asks for std::cos and std::sin, and finds these. They give the same bits on every host.
namespace PTEC_POCKETFFT::detail::std {
using namespace ::std;
using ptec::math::cos;
using ptec::math::sin;
}  // namespace PTEC_POCKETFFT::detail::std

#define pocketfft PTEC_POCKETFFT
#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft_hdronly.h>
#undef pocketfft

namespace ptec::fft {

/// One part of a group of lines: as many as the vector `V` has lanes, or one if `V` is `T`.
template <class T, class V>
class Lines {
 public:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a single line has no vector, so V may be T.
  static constexpr ptrdiff_t kCount = sizeof(V) / sizeof(T);

  Lines(const Job& job, const Job::Side& side, void* part, ptrdiff_t group) : stride_(job.inner * side.step) {
    for (ptrdiff_t lane = 0; lane < kCount; ++lane) {
      // Spare lanes repeat the last line.
      ptrdiff_t line = std::min(group * kCount + lane, job.lines - 1);
      starts_[lane] = static_cast<T*>(part) + (line / job.inner * side.size * job.inner + line % job.inner) * side.step;
      areAdjacent_ &= starts_[lane] == starts_[0] + lane;
    }
  }

  /// Reads the first `count` elements into `work`, `spacing` apart.
  void read(ptrdiff_t count, V* work, ptrdiff_t spacing) const {
    if (areAdjacent_) {
      for (ptrdiff_t i = 0; i < count; ++i) std::memcpy(work + i * spacing, starts_[0] + i * stride_, sizeof(V));
    } else if constexpr (kCount > 1) {
      gather(count, work, spacing, std::make_index_sequence<kCount>());
    }
  }

  void write(ptrdiff_t count, const V* work, ptrdiff_t spacing) const {
    if (areAdjacent_) {
      for (ptrdiff_t i = 0; i < count; ++i) std::memcpy(starts_[0] + i * stride_, work + i * spacing, sizeof(V));
    } else if constexpr (kCount > 1) {
      scatter(count, work, spacing, std::make_index_sequence<kCount>());
    }
  }

 private:
  // These copy the members, which the compiler would otherwise load again after each store.
  template <size_t... lane>
  void gather(ptrdiff_t count, V* work, ptrdiff_t spacing, std::index_sequence<lane...>) const {
    auto [starts, stride] = std::pair(starts_, stride_);
    for (ptrdiff_t i = 0; i < count; ++i) work[i * spacing] = V{starts[lane][i * stride]...};
  }

  template <size_t... lane>
  void scatter(ptrdiff_t count, const V* work, ptrdiff_t spacing, std::index_sequence<lane...>) const {
    auto [starts, stride] = std::pair(starts_, stride_);
    for (ptrdiff_t i = 0; i < count; ++i) {
      V element = work[i * spacing];
      ((starts[lane][i * stride] = element[lane]), ...);
    }
  }

  std::array<T*, kCount> starts_;
  ptrdiff_t stride_;
  bool areAdjacent_ = true;
};

/// In its work space each imaginary part follows its real part.
template <class T, class V>
class PocketPlan final : public Plan {
 public:
  explicit PocketPlan(const Job& job) : Plan(Lines<T, V>::kCount), job_(job), scale_(static_cast<T>(job.scale)) {
    if (job.in.imaginary && job.out.imaginary) {
      complex_.emplace(job.length);
    } else {
      real_.emplace(job.length);
    }
  }

  void transformGroups(ptrdiff_t first, ptrdiff_t end) const override {
    PTEC_POCKETFFT::detail::arr<V> work(2 * job_.length + 2);
    for (ptrdiff_t group = first; group < end; ++group) {
      if (complex_) {
        betweenComplex(group, work.data());
      } else if (job_.out.imaginary) {
        fromReal(group, work.data());
      } else {
        toReal(group, work.data());
      }
    }
  }

 private:
  void read(void* part, ptrdiff_t group, V* work, ptrdiff_t size, ptrdiff_t spacing) const {
    ptrdiff_t count = part ? job_.used : 0;
    if (count > 0) Lines<T, V>(job_, job_.in, part, group).read(count, work, spacing);
    for (ptrdiff_t i = count; i < size; ++i) work[i * spacing] = V{};
  }

  void readComplex(ptrdiff_t group, V* work, ptrdiff_t size) const {
    read(job_.in.real, group, work, size, 2);
    read(job_.in.imaginary, group, work + 1, size, 2);
  }

  void writeComplex(ptrdiff_t group, const V* work) const {
    Lines<T, V>(job_, job_.out, job_.out.real, group).write(job_.out.size, work, 2);
    Lines<T, V>(job_, job_.out, job_.out.imaginary, group).write(job_.out.size, work + 1, 2);
  }

  /// A real plan goes forward only from a real signal, and back only to one. Conjugating turns either around.
  void conjugateHalf(V* work) const {
    for (ptrdiff_t k = 0; k <= job_.length / 2; ++k) work[2 * k + 1] = -work[2 * k + 1];
  }

  void betweenComplex(ptrdiff_t group, V* work) const {
    readComplex(group, work, job_.length);
    complex_->exec(reinterpret_cast<PTEC_POCKETFFT::detail::cmplx<V>*>(work), scale_, job_.isForward);
    writeComplex(group, work);
  }

  /// A real plan's spectrum lacks the imaginary parts that are always zero, so it starts one place further on.
  void fromReal(ptrdiff_t group, V* work) const {
    ptrdiff_t length = job_.length;
    read(job_.in.real, group, work + 1, length, 1);
    real_->exec(work + 1, scale_, /*fwd=*/true);
    work[0] = work[1];
    work[1] = V{};
    work[length + 1] = V{};
    if (!job_.isForward) conjugateHalf(work);
    // The upper frequencies, if they are wanted, mirror the lower.
    for (ptrdiff_t k = length / 2 + 1; k < job_.out.size; ++k) {
      work[2 * k] = work[2 * (length - k)];
      work[2 * k + 1] = -work[2 * (length - k) + 1];
    }
    writeComplex(group, work);
  }

  void toReal(ptrdiff_t group, V* work) const {
    readComplex(group, work, job_.length / 2 + 1);
    if (job_.isForward) conjugateHalf(work);
    work[1] = work[0];
    real_->exec(work + 1, scale_, /*fwd=*/false);
    Lines<T, V>(job_, job_.out, job_.out.real, group).write(job_.length, work + 1, 1);
  }

  Job job_;
  T scale_;
  std::optional<PTEC_POCKETFFT::detail::pocketfft_c<T>> complex_;
  std::optional<PTEC_POCKETFFT::detail::pocketfft_r<T>> real_;
};

}  // namespace ptec::fft
