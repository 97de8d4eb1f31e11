#include "ops/kernels/elementwise.h"

#include <utility>

#include "ops/kernels/words.h"

namespace ptec {
namespace {

constexpr int64_t kBlockBytes = 4096;

/// The result's dims with each input's strides, after merging the dims that all inputs step through alike.
/// They are listed from the innermost on, and there are at least two: a plane's columns and rows.
struct MergedDims {
  MergedDims(std::span<const Tensor> inputs, const Tensor& out) {
    std::array<Dims, kMaxElementwiseInputs> full;
    for (size_t i = 0; i < inputs.size(); ++i) full[i] = broadcastStrides(inputs[i].sizes, out.rank());
    for (int d = out.rank() - 1; d >= 0; --d) {
      if (out.sizes[d] == 1) continue;
      bool merges = !sizes.empty();
      for (size_t i = 0; merges && i < inputs.size(); ++i) merges = full[i][d] == strides[i].back() * sizes.back();
      if (merges) {
        sizes[sizes.size() - 1] *= out.sizes[d];
        continue;
      }
      sizes.push_back(out.sizes[d]);
      for (size_t i = 0; i < inputs.size(); ++i) strides[i].push_back(full[i][d]);
    }
    // The strides of these read as 0.
    while (sizes.size() < 2) sizes.push_back(1);
  }

  int64_t planeOffset(size_t input, int64_t plane) const {
    int64_t result = 0;
    for (int d = 2; d < sizes.size(); ++d) {
      result += plane % sizes[d] * strides[input][d];
      plane /= sizes[d];
    }
    return result;
  }

  Dims sizes;
  std::array<Dims, kMaxElementwiseInputs> strides;
};

/// Part of a long row, or several short ones.
struct BlockShape {
  int64_t count() const { return rows * columns; }
  int64_t rows = 0, columns = 0;
};

/// Gives blocks of one input as consecutive elements of the compute type.
class BlockReader {
 public:
  void open(const Tensor& input, const Dims& strides, DType compute) {
    data_ = input.as<uint8_t>();
    from_ = input.dtype;
    to_ = compute;
    fromWidth_ = static_cast<int64_t>(elementSize(from_));
    toWidth_ = static_cast<int64_t>(elementSize(to_));
    columnStride_ = strides[0];
    rowStride_ = strides[1];
  }

  const void* read(int64_t planeOffset, int64_t row, int64_t column, BlockShape shape) {
    const uint8_t* start = data_ + (planeOffset + row * rowStride_ + column * columnStride_) * fromWidth_;
    if (rowStride_ == shape.columns * columnStride_) shape = {1, shape.count()};
    if (shape.rows == 1 && columnStride_ == 1 && from_ == to_) return start;
    // A broadcast input is converted only once.
    if (start == heldStart_ && shape.count() <= heldCount_) return elements_.data();
    heldStart_ = start;
    heldCount_ = shape.count();
    if (columnStride_ == 0) {
      spreadColumn(start, shape);
    } else {
      for (int64_t r = 0; r < shape.rows; ++r)
        convertElements(from_, start + r * rowStride_ * fromWidth_, 1, to_, &elements_[r * shape.columns * toWidth_],
                        shape.columns);
    }
    return elements_.data();
  }

 private:
  /// Fills each row with its one element. Those are converted in place, so the last row comes first.
  void spreadColumn(const void* column, BlockShape shape) {
    convertElements(from_, column, rowStride_, to_, elements_.data(), shape.rows);
    withWordOf(to_, [&]<class Word>(Word) {
      vectorized([words = reinterpret_cast<Word*>(elements_.data()), shape] {
        for (int64_t r = shape.rows - 1; r >= 0; --r)
          std::fill_n(words + r * shape.columns, shape.columns, Word(words[r]));
      });
    });
  }

  alignas(32) std::array<uint8_t, kBlockBytes> elements_;
  const uint8_t *data_ = nullptr, *heldStart_ = nullptr;
  DType from_{}, to_{};
  int64_t fromWidth_ = 0, toWidth_ = 0, rowStride_ = 0, columnStride_ = 0, heldCount_ = 0;
};

}  // namespace

DType pointwiseComputeType(const Kernel& k) {
  if (!k.op().has(Predicate)) return k.out().dtype;
  DType dtype = DType::Bool;
  for (const Arg& arg : k.all()) {
    if (arg.is<Operand*>()) dtype = promote(dtype, Kernel::tensorOf(arg).dtype);
    if (arg.is<double>()) dtype = floatOrDefault(dtype);
  }
  return dtype;
}

bool holdsArguments(const Kernel& k, DType dtype) {
  return std::ranges::all_of(k.all(), [&](const Arg& arg) {
    if (arg.is<Operand*>()) return promote(Kernel::tensorOf(arg).dtype, dtype) == dtype;
    if (!arg.is<Sym>()) return !arg.is<double>();
    int64_t number = arg.as<Sym>().fixed();
    return dtype == DType::U8 ? std::in_range<uint8_t>(number) : std::in_range<int32_t>(number);
  });
}

void mapBlocks(const Kernel& k, std::span<const Tensor> inputs, DType compute, DType produced, ElementLoop loop) {
  const Tensor& out = k.out();
  if (out.numel() == 0) return;
  MergedDims dims(inputs, out);
  constexpr int64_t kShortRow = 256;
  int64_t columns = dims.sizes[0], rows = dims.sizes[1];
  int64_t blockLength = kBlockBytes / static_cast<int64_t>(elementSize(compute));
  BlockShape whole{.rows = columns < kShortRow ? blockLength / columns : 1, .columns = std::min(columns, blockLength)};
  int64_t blocksAcross = (columns + blockLength - 1) / blockLength;
  int64_t blocksInPlane = (rows + whole.rows - 1) / whole.rows * blocksAcross;
  auto outWidth = static_cast<int64_t>(elementSize(out.dtype));

  k.forRanges(out.numel() / (rows * columns) * blocksInPlane, whole.count(), [&](int64_t begin, int64_t end) {
    std::array<BlockReader, kMaxElementwiseInputs> readers;
    for (size_t i = 0; i < inputs.size(); ++i) readers[i].open(inputs[i], dims.strides[i], compute);
    alignas(32) std::array<uint8_t, kBlockBytes> results;
    std::array<const void*, kMaxElementwiseInputs> blocks{};
    int64_t plane = begin / blocksInPlane;
    int64_t row = begin % blocksInPlane / blocksAcross * whole.rows;
    int64_t column = begin % blocksAcross * blockLength;
    for (int64_t block = begin; block < end; ++block) {
      BlockShape shape{std::min(whole.rows, rows - row), std::min(whole.columns, columns - column)};
      for (size_t i = 0; i < inputs.size(); ++i)
        blocks[i] = readers[i].read(dims.planeOffset(i, plane), row, column, shape);
      void* destination = out.as<uint8_t>() + ((plane * rows + row) * columns + column) * outWidth;
      loop(blocks.data(), produced == out.dtype ? destination : results.data(), static_cast<int>(shape.count()));
      if (produced != out.dtype) convertElements(produced, results.data(), 1, out.dtype, destination, shape.count());

      column += shape.columns;
      if (column < columns) continue;
      column = 0;
      row += shape.rows;
      if (row < rows) continue;
      row = 0;
      ++plane;
    }
  });
}

}  // namespace ptec
