// The Fourier transform to which all of PyTorch's are lowered. It takes and gives the two parts apart.
#include "ops/fft/fft.h"
#include "ops/kernels/families.h"

namespace ptec {
namespace {

Types inferFourier(const Args& a) {
  fft::Transform transform = fft::Transform::of(a);
  Type type = likeSelf(a)[0];
  checkFloat(type);
  checkOptional(a, "imag", type);
  check(type.rank() > 0 && mayBeAtMost(1, transform.length), "{} has no Fourier transform of length {}", type,
        transform.length);
  check(transform.real != fft::Real::Input || !a.has("imag"), "this Fourier transform takes only real tensors");
  type.shape[a.dim()] = transform.outputSize();
  return Types(transform.real == fft::Real::Output ? 1 : 2, type);
}

void runFourier(Kernel& k) {
  fft::Signal out(k.out(), k.outCount() == 2 ? k.out(1) : Tensor());
  fft::run(k, fft::Transform::of(k), k.dim(), {k.input(), k["imag"]}, out);
}

constexpr OpDef kFourierKernels[] = {
    {.schema = "ptec::fourier(Tensor self, Tensor? imag, int dim, SymInt length, bool inverse, int real_side, "
               "int normalization) -> Tensor[]",
     .out = "ptec::fourier.out",
     .infer = inferFourier,
     .kernel = runFourier},
};

}  // namespace

std::span<const OpDef> fourierKernels() { return kFourierKernels; }

}  // namespace ptec
