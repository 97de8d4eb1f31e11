// Concrete tensors. They are always contiguous and row-major.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "ptec/support/bytes.h"
#include "ptec/support/dtype.h"

namespace ptec {

/// The most that a .pte file allows.
constexpr int kMaxRank = 16;

/// Sizes, strides or indices, one per dim. Never allocates.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  Dims(std::span<const int64_t> values) {
    for (int64_t value : values) push_back(value);
  }
  static Dims filled(int64_t count, int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int64_t i) { return values_[i]; }
  int64_t operator[](int64_t i) const { return values_[i]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }

  void push_back(int64_t value) {
    require(size_ < kMaxRank, Code::Unsupported, "tensors of more than {} dims are not supported", kMaxRank);
    values_[size_++] = value;
  }
  void pop_back() { --size_; }

  /// The product of the entries in [from, to).
  int64_t product(int64_t from, int64_t to) const;
  int64_t product() const { return product(0, size_); }

  friend bool operator==(const Dims& a, const Dims& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int size_ = 0;
};

std::string toString(const Dims& dims);
Dims contiguousStrides(const Dims& sizes);
/// Refuses negative sizes and products that overflow.
uint64_t byteCount(DType dtype, const Dims& sizes);

/// Turns a possibly negative dim into [0, rank). As in PyTorch, rank 0 accepts 0 and -1.
int wrapDim(int64_t dim, int64_t rank);

/// Borrowed elements.
struct Tensor {
  DType dtype = DType::F32;
  Dims sizes;
  void* data = nullptr;

  int rank() const { return sizes.size(); }
  /// Negative dims count from the end; a rank-0 tensor has size 1.
  int64_t size(int64_t dim) const { return sizes.empty() ? 1 : sizes[wrapDim(dim, rank())]; }
  int64_t numel() const { return sizes.product(); }
  MutableBytes bytes() const { return {as<uint8_t>(), static_cast<size_t>(numel()) * elementSize(dtype)}; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
  /// The address of the element `offset` places from the first.
  void* at(int64_t offset) const { return as<uint8_t>() + offset * static_cast<int64_t>(elementSize(dtype)); }
};

/// "float32[1, 3, 224, 224]"
std::string toString(const Tensor& tensor);

/// Elements that stay alive as long as this does.
struct OwnedTensor {
  DType dtype = DType::F32;
  Dims sizes;
  Blob data;

  static OwnedTensor copyOf(const Tensor& tensor);
  /// For reading only.
  Tensor view() const { return {dtype, sizes, const_cast<uint8_t*>(data.data())}; }
};

/// Copies a box of `sizes` elements of `width` bytes. Strides count elements, and may be zero or negative.
void copyStrided(size_t width, Dims sizes, const void* source, Dims sourceStrides, void* destination,
                 Dims destinationStrides);

}  // namespace ptec
