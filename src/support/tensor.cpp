#include "ptec/support/tensor.h"

#include "support/checked.h"

namespace ptec {
namespace {

struct Axis {
  int64_t size = 1, from = 0, to = 0;
};

/// Copies in tiles, so that a transpose reads and writes whole cache lines.
template <class T>
void copyPlane(const T* source, T* destination, Axis rows, Axis columns) {
  if (columns.from == 1 && columns.to == 1) {
    for (int64_t r = 0; r < rows.size; ++r) {
      std::memmove(destination + r * rows.to, source + r * rows.from, columns.size * sizeof(T));
    }
    return;
  }
  if (columns.to == 1 && (columns.from == 0 || columns.from == -1)) {
    for (int64_t r = 0; r < rows.size; ++r) {
      const T* in = source + r * rows.from;
      if (columns.from == 0) {
        std::fill_n(destination + r * rows.to, columns.size, T(*in));
      } else {
        std::reverse_copy(in + 1 - columns.size, in + 1, destination + r * rows.to);
      }
    }
    return;
  }
  constexpr int64_t kTile = 32;
  for (int64_t top = 0; top < rows.size; top += kTile) {
    for (int64_t left = 0; left < columns.size; left += kTile) {
      auto width = static_cast<ptrdiff_t>(std::min(kTile, columns.size - left));
      for (int64_t r = top; r < std::min(top + kTile, rows.size); ++r) {
        const T* in = source + r * rows.from + left * columns.from;
        T* out = destination + r * rows.to + left * columns.to;
        for (ptrdiff_t c = 0; c < width; ++c) out[c * columns.to] = in[c * columns.from];
      }
    }
  }
}

template <class T>
void copyAxes(const void* source, void* destination, std::span<const Axis> axes) {
  const auto* in = static_cast<const T*>(source);
  auto* out = static_cast<T*>(destination);
  if (axes.size() == 2) return copyPlane(in, out, axes[0], axes[1]);
  for (int64_t i = 0; i < axes[0].size; ++i) copyAxes<T>(in + i * axes[0].from, out + i * axes[0].to, axes.subspan(1));
}

}  // namespace

Dims Dims::filled(int64_t count, int64_t value) {
  Dims dims;
  for (int64_t i = 0; i < count; ++i) dims.push_back(value);
  return dims;
}

int64_t Dims::product(int64_t from, int64_t to) const {
  int64_t result = 1;
  for (int64_t i = from; i < to && i < size_; ++i) result = checkedMul(result, values_[i]);
  return result;
}

std::string toString(const Dims& dims) { return format("[{}]", join(dims)); }
std::string toString(const Tensor& tensor) { return format("{}{}", longName(tensor.dtype), tensor.sizes); }

Dims contiguousStrides(const Dims& sizes) {
  Dims strides = Dims::filled(sizes.size(), 1);
  for (int d = sizes.size() - 1; d > 0; --d) strides[d - 1] = checkedMul(strides[d], std::max<int64_t>(sizes[d], 1));
  return strides;
}

uint64_t byteCount(DType dtype, const Dims& sizes) {
  for (int64_t size : sizes) require(size >= 0, Code::Shape, "the shape {} has a negative size", sizes);
  return checkedMul<int64_t>(sizes.product(), static_cast<int64_t>(elementSize(dtype)));
}

int wrapDim(int64_t dim, int64_t rank) {
  int64_t count = std::max<int64_t>(rank, 1);
  require(dim >= -count && dim < count, Code::Shape, "dim {} is out of range for a tensor of rank {}", dim, rank);
  return static_cast<int>(dim < 0 ? dim + count : dim);
}

OwnedTensor OwnedTensor::copyOf(const Tensor& tensor) {
  return {tensor.dtype, tensor.sizes, Buffer::copyOf(tensor.bytes())};
}

void copyStrided(size_t width, Dims sizes, const void* source, Dims sourceStrides, void* destination,
                 Dims destinationStrides) {
  if (width > sizeof(uint64_t)) {
    // The halves of each element make one more dim.
    for (Dims* strides : {&sourceStrides, &destinationStrides}) {
      for (int64_t& stride : *strides) stride *= 2;
      strides->push_back(1);
    }
    sizes.push_back(2);
    width /= 2;
  }
  // Two leading axes of size 1 guarantee a plane to copy; neighbours that step together are merged.
  std::array<Axis, kMaxRank + 2> axes;
  size_t count = 2;
  for (int d = 0; d < sizes.size(); ++d) {
    Axis axis{sizes[d], sourceStrides[d], destinationStrides[d]};
    if (axis.size == 0) return;
    if (axis.size == 1) continue;
    Axis& last = axes[count - 1];
    if (count > 2 && last.from == axis.from * axis.size && last.to == axis.to * axis.size) {
      last = {last.size * axis.size, axis.from, axis.to};
    } else {
      axes[count++] = axis;
    }
  }
  // The axis that is contiguous in the source becomes the rows of each tile.
  for (size_t d = 2; d + 2 < count; ++d) {
    if (axes[d].from == 1) std::swap(axes[d], axes[count - 2]);
  }
  std::span<const Axis> used = std::span(axes).first(count).last(std::max<size_t>(count - 2, 2));
  switch (width) {
    case 1: return copyAxes<uint8_t>(source, destination, used);
    case 2: return copyAxes<uint16_t>(source, destination, used);
    case 4: return copyAxes<uint32_t>(source, destination, used);
    default: return copyAxes<uint64_t>(source, destination, used);
  }
}

}  // namespace ptec
