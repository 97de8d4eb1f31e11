// What a kernel sees, and how to call one.
#pragma once

#include "ptec/ops/infer.h"
#include "ptec/support/thread_pool.h"

namespace ptec {

/// A tensor operand that has its elements.
struct Slot : Operand {
  Slot() = default;
  explicit Slot(const Tensor& tensor);

  /// Sets the shape of both `type` and `tensor`. Refuses one that outgrows `capacity`.
  void resize(const Dims& sizes);

  Tensor tensor;
  uint64_t capacity = 0;
};

/// Threads and temporary memory for kernels. The memory is kept, so a repeated call allocates nothing.
class KernelContext {
 public:
  explicit KernelContext(const ThreadPool& threads) : threads(threads) {}

  void* allocate(uint64_t bytes);
  void releaseAll() { used_ = 0; }

  const ThreadPool& threads;
  /// State for random operators.
  uint64_t seed = 0;

 private:
  std::vector<Buffer> blocks_;
  size_t used_ = 0;
};

/// One call of a kernel. 16-bit floats reach it widened to float32, unless the operator only `Moves`.
class Kernel : public Args {
 public:
  Kernel(const Args& args, std::span<Slot* const> results, KernelContext& context)
      : Args(args), results_(results), context_(context) {}

  /// A tensor argument. None gives a tensor whose data is null.
  const Tensor& operator[](std::string_view name) const { return tensorOf(arg(name)); }
  const Tensor& input() const { return tensorOf(all()[0]); }
  static const Tensor& tensorOf(const Arg& arg);
  static const Tensor& tensorOf(const Operand* operand) { return static_cast<const Slot*>(operand)->tensor; }

  const Tensor& out(size_t index = 0) const { return results_[index]->tensor; }
  size_t outCount() const { return results_.size(); }
  /// Gives its size to a result for which `infer` returned `Sym::unknown`.
  void resizeOut(size_t index, const Dims& sizes) const { results_[index]->resize(sizes); }

  /// Uninitialised memory that lasts until the kernel returns. Call it outside `forRanges`.
  template <class T>
  T* scratch(int64_t count) const {
    return static_cast<T*>(context_.allocate(byteCount(DType::U8, {count, sizeof(T)})));
  }
  /// `tensor` itself if it has `dtype`, or else a converted copy in scratch memory.
  Tensor converted(const Tensor& tensor, DType dtype) const;
  /// A tensor argument, or a number as a rank-0 tensor.
  Tensor tensorOrNumber(const Arg& arg) const;

  void forRanges(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) const {
    context_.threads.forRanges(count, cost, body);
  }
  KernelContext& context() const { return context_; }

 private:
  std::span<Slot* const> results_;
  KernelContext& context_;
};

/// Infers the results' types from concrete arguments, checks them against `results` and resizes those.
void prepareResults(const Args& args, std::span<Slot* const> results);
/// Runs the kernel. Every operand in `args` must be a `Slot`.
void runKernel(const Args& args, std::span<Slot* const> results, KernelContext& context);

/// The three types in which kernels compute, so that no kernel is compiled once for each dtype.
enum Domain : uint8_t {
  Floats = 1,
  Integers = 2,
  Numbers = Floats | Integers,
  /// These add int32 and uint8 as they are, for pointwise work so cheap that widening it would take most of the time.
  /// The function must give the same low bits at any width.
  AnyWidthIntegers = Integers | 4,
  AnyWidthNumbers = Floats | AnyWidthIntegers,
};

constexpr DType computeType(DType dtype) {
  if (!isFloat(dtype)) return DType::I64;
  return dtype == DType::F64 ? DType::F64 : DType::F32;
}

/// Calls `body(T{})` with the C++ type that computes `dtype`.
template <Domain domain, class Body>
void withComputeType(DType dtype, Body body) {
  DType compute = computeType(dtype);
  if constexpr ((domain & Floats) != 0) {
    if (compute == DType::F32) return body(float{});
    if (compute == DType::F64) return body(double{});
  }
  if constexpr ((domain & Integers) != 0) {
    if (compute == DType::I64) return body(int64_t{});
  }
  fail(Code::Unsupported, "this operator does not take {} tensors", longName(dtype));
}

/// Result `index` as elements of the compute type `T`. If its dtype is a narrower one, they are written to
/// scratch memory and converted when this goes out of scope.
template <class T>
class Result {
 public:
  explicit Result(const Kernel& k, size_t index = 0)
      : out_(k.out(index)),
        count_(out_.numel()),
        data_(out_.dtype == dtypeOf<T>() ? out_.as<T>() : k.scratch<T>(count_)) {}
  Result(const Result&) = delete;
  ~Result() {
    if (data_ != out_.data) convertElements(dtypeOf<T>(), data_, 1, out_.dtype, out_.data, count_);
  }
  T* data() const { return data_; }

 private:
  const Tensor& out_;
  int64_t count_;
  T* data_;
};

/// The elements of `tensor` in the compute type `T`; null for None.
template <class T>
const T* elements(const Kernel& k, const Tensor& tensor) {
  return k.converted(tensor, dtypeOf<T>()).template as<T>();
}

/// A tensor seen as [outer, size, inner] around one dim.
struct Axis {
  Axis(const Tensor& tensor, int dim)
      : outer(tensor.sizes.product(0, dim)),
        size(tensor.size(dim)),
        inner(tensor.sizes.product(dim + 1, tensor.rank())) {}

  /// How many runs along the dim there are, and where each starts. Its elements are `inner` apart.
  int64_t lanes() const { return outer * inner; }
  int64_t start(int64_t lane) const { return lane / inner * size * inner + lane % inner; }

  int64_t outer, size, inner;
};

/// Steps `index` to the next position in row-major order. False after the last.
inline bool advance(Dims& index, const Dims& sizes) {
  for (int d = sizes.size() - 1; d >= 0; --d) {
    if (++index[d] < sizes[d]) return true;
    index[d] = 0;
  }
  return false;
}

/// Strides that read a tensor of `sizes` as if it were broadcast to `rank` dims.
Dims broadcastStrides(const Dims& sizes, int rank);
/// Copies `source` to `destination`, broadcasting its shape and converting its dtype.
void copyInto(const Kernel& k, const Tensor& source, const Tensor& destination);

}  // namespace ptec
