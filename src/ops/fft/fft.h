// The fast Fourier transform along one dim.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec::fft {

enum class Direction : uint8_t { Forward, Inverse };
/// Which side of a transform is real, so that the other holds only half of the frequencies.
enum class Real : uint8_t { Neither, Input, Output };
/// What the result is divided by. Numbered as in PyTorch.
enum class Divisor : uint8_t { One, RootOfLength, Length };

struct Transform {
  /// From the arguments of `ptec::fourier`.
  static Transform of(const Args& a);

  /// A longer input is cut to this size, and a shorter one is padded with zeros.
  Sym inputSize() const { return real == Real::Output ? length / 2 + 1 : length; }
  Sym outputSize() const { return real == Real::Input ? length / 2 + 1 : length; }

  Direction direction;
  Real real;
  Divisor divisor;
  Sym length;
};

/// Refuses a number that names no divisor.
Divisor divisorNumbered(int64_t number);

/// A tensor of float32 or float64, with or without an imaginary part.
struct Signal {
  /// `imaginary` may be None.
  Signal(const Tensor& real, const Tensor& imaginary) : real(real), imaginary(imaginary.data) {}
  /// For a tensor of a real or a complex dtype.
  explicit Signal(const Tensor& tensor);

  Tensor real;
  void* imaginary = nullptr;
  /// How many floats apart the elements of each part are.
  ptrdiff_t step = 1;
};

/// `out` must have the sizes of `in`, but `outputSize` along `dim`. The two may be one tensor.
void run(const Kernel& k, const Transform& transform, int dim, const Signal& in, const Signal& out);

}  // namespace ptec::fft
