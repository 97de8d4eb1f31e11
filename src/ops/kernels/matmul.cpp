// Products of matrices and of vectors.
#include <numeric>

#include "ops/kernels/families.h"
#include "ops/kernels/gemm.h"

namespace ptec {
namespace {

Type productType(const Type& a, const Type& b, int rank) {
  checkRank(a, rank, "the left matrix");
  checkRank(b, rank, "the right matrix");
  check(a.dtype == b.dtype, "matrices of different dtypes cannot be multiplied: {} and {}", a, b);
  sameSize(a.size(-1), b.size(-2), "the inner sizes");
  Shape shape = a.shape;
  shape.back() = b.size(-1);
  if (rank == 3) shape[0] = sameSize(a.size(0), b.size(0), "the batch sizes");
  return a.with(shape);
}

template <class T>
void multiplyMatrices(const Kernel& k, const Tensor& left, const Tensor& right, T* out) {
  int64_t rows = left.size(-2), depth = left.size(-1), columns = right.size(-1);
  const T* a = elements<T>(k, left);
  const T* b = elements<T>(k, right);
  std::fill_n(out, k.out().numel(), T(0));
  for (int64_t batch = 0; batch < left.sizes.product(0, left.rank() - 2); ++batch) {
    const T* matrix = b + batch * depth * columns;
    multiplyAdd(k, a + batch * rows * depth, out + batch * rows * columns, rows, depth, columns,
                [&](Panel<T>& panel, int64_t top, int height, int64_t first, int width) {
                  for (int p = 0; p < height; ++p)
                    std::copy_n(matrix + (top + p) * columns + first, width, panel[p].data());
                });
  }
}

void multiplyMatrices(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype,
                           [&]<class T>(T) { multiplyMatrices(k, k.input(), k["mat2"], Result<T>(k).data()); });
}

Types inferDot(const Args& a) {
  check(a.self().rank() == 1 && a.self().dtype == DType::F32, "a float32 vector is needed, not {}", a.self());
  checkOptional(a, "other", a.self());
  return {a.self().with(Shape())};
}

void dot(Kernel& k) {
  constexpr int64_t kAbreast = 16;
  const auto* a = k.input().as<float>();
  const auto* b = k["other"].as<float>();
  int64_t count = k.input().numel(), whole = count / kAbreast * kAbreast;
  auto parts = vectorized([=] {
    std::array<double, kAbreast> sums{};
    for (int64_t i = 0; i < whole; i += kAbreast) {
      for (int j = 0; j < kAbreast; ++j) sums[j] += a[i + j] * b[i + j];
    }
    return decltype(sums)(sums);
  });
  double total = std::accumulate(parts.begin(), parts.end(), 0.0);
  for (int64_t i = whole; i < count; ++i) total += a[i] * b[i];
  *k.out().as<float>() = static_cast<float>(total);
}

Types inferCross(const Args& a) {
  checkOptional(a, "other", a.self());
  sameSize(a.self().size(a.dim()), 3, "the sizes of a cross product's vectors");
  return likeSelf(a);
}

void cross(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Axis axis(k.out(), k.dim());
    Result<T> result(k);
    const T* a = elements<T>(k, k.input());
    const T* b = elements<T>(k, k["other"]);
    for (int64_t outer = 0; outer < axis.outer; ++outer) {
      for (int64_t inner = 0; inner < axis.inner; ++inner) {
        int64_t x = outer * 3 * axis.inner + inner, y = x + axis.inner, z = y + axis.inner;
        result.data()[x] = a[y] * b[z] - a[z] * b[y];
        result.data()[y] = a[z] * b[x] - a[x] * b[z];
        result.data()[z] = a[x] * b[y] - a[y] * b[x];
      }
    }
  });
}

Types inferAddmm(const Args& a) {
  Type result = productType(a.type("mat1"), a.type("mat2"), 2);
  checkBroadcastsTo(a.self().shape, result.shape);
  return {result};
}

void addmm(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Result<T> result(k);
    multiplyMatrices(k, k["mat1"], k["mat2"], result.data());
    auto alpha = static_cast<T>(k.number("alpha")), beta = static_cast<T>(k.number("beta"));
    const T* addend = elements<T>(k, k.input());
    Dims strides = broadcastStrides(k.input().sizes, 2);
    T* y = result.data();
    int64_t rows = k.out().size(0), columns = k.out().size(1);
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c, ++y) {
        // A beta of 0 hides even a NaN in the addend.
        *y = alpha * *y + (beta == 0 ? 0 : beta * addend[r * strides[0] + c * strides[1]]);
      }
    }
  });
}

constexpr OpDef kMatmuls[] = {
    {.schema = "aten::mm(Tensor self, Tensor mat2) -> Tensor",
     .out = "mm.out",
     .infer = [](const Args& a) -> Types { return {productType(a.self(), a.type("mat2"), 2)}; },
     .kernel = multiplyMatrices},
    {.schema = "aten::bmm(Tensor self, Tensor mat2) -> Tensor",
     .out = "bmm.out",
     .infer = [](const Args& a) -> Types { return {productType(a.self(), a.type("mat2"), 3)}; },
     .kernel = multiplyMatrices},
    {.schema = "ptec::dot(Tensor self, Tensor other) -> Tensor",
     .out = "ptec::dot.out",
     .traits = HasStockForm,
     .infer = inferDot,
     .kernel = dot},
    {.schema = "ptec::cross(Tensor self, Tensor other, int dim) -> Tensor",
     .out = "ptec::cross.out",
     .traits = HasStockForm,
     .infer = inferCross,
     .kernel = cross},
    {.schema = "aten::addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     .out = "addmm.out",
     .infer = inferAddmm,
     .kernel = addmm},
};

}  // namespace

std::span<const OpDef> matmulKernels() { return kMatmuls; }

}  // namespace ptec
