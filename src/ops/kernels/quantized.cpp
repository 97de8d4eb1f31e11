// Kernels that read packed integer weights, and widen only the part that they need.
#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"
#include "ops/packed_steps.h"

#include "support/processor.h"

namespace ptec {
namespace {

// ---- Products

Types inferPanelProduct(const Args& a) {
  const Type &x = a.self(), &steps = a.type("steps"), &scales = a.type("scales");
  int64_t bits = a.integer("bits");
  check(bits == 4 || bits == 8, "packed weights have 4 or 8 bits, not {}", bits);
  checkRank(x, 2, "the input");
  checkRank(steps, 4, "packed weights");
  checkRank(scales, 3, "the scales");
  Sym panels = steps.size(0), words = steps.size(1), groups = scales.size(1);
  bool areWords = steps == Type{DType::U8, {panels, words, kStepPanelWidth, kStepWordBytes}};
  bool scaleWords = scales == Type{DType::F32, {panels, groups, kStepPanelWidth}} && groups.fixed() > 0 &&
                    words.fixed() > 0 && words % groups == 0;
  check(x.dtype == DType::F32 && areWords && scaleWords, "{} cannot be multiplied by {} with the scales {}", x, steps,
        scales);
  if (a.has("zero_points")) check(a.type("zero_points").shape == scales.shape, "each scale needs one zero point");
  sameSize(x.size(1), words * stepsPerWord(bits), "the input's and the weight's features");
  return {x.with(Shape{x.size(0), panels * kStepPanelWidth})};
}

/// One number for each column of a panel. The compiler splits these into the vectors that the processor has.
using PanelFloats = float __attribute__((vector_size(4 * kStepPanelWidth), aligned(4)));
using PanelWords = int32_t __attribute__((vector_size(4 * kStepPanelWidth), aligned(1)));

/// A panel is widened a piece at a time, which stays in the cache while every row passes over it. Each result adds its
/// products in order of depth, so it is the same with any vectors.
struct PackedProduct {
  static constexpr int64_t kPieceDepth = 256;

  template <int Bits>
  [[gnu::always_inline]] void widenPiece(int64_t panel, int64_t top, int64_t height, PanelFloats* piece) const {
    constexpr int64_t kPerWord = stepsPerWord(Bits);
    const auto* words = reinterpret_cast<const PanelWords*>(steps) + panel * (depth / kPerWord);
    int64_t k = top;
    while (k < top + height) {
      int64_t group = panel * (depth / groupSize) + k / groupSize;
      PanelFloats scale = reinterpret_cast<const PanelFloats*>(scales)[group];
      PanelFloats zero = PanelFloats{} + static_cast<float>(stepOffset(Bits));
      if (zeroPoints) zero += reinterpret_cast<const PanelFloats*>(zeroPoints)[group];
      for (int64_t end = std::min((k / groupSize + 1) * groupSize, top + height); k < end; k += kPerWord) {
        PanelWords word = words[k / kPerWord];
#pragma GCC unroll 8
        for (int i = 0; i < kPerWord; ++i) {
          PanelWords stored = (word >> (i * Bits)) & ((1 << Bits) - 1);
          piece[k - top + i] = (__builtin_convertvector(stored, PanelFloats) - zero) * scale;
        }
      }
    }
  }

  template <int Rows>
  [[gnu::always_inline]] void addProducts(const float* x, const PanelFloats* piece, int64_t height, float* y) const {
    PanelFloats sums[Rows] = {};
    for (int64_t k = 0; k < height; ++k) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) sums[r] += x[r * depth + k] * piece[k];
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) *reinterpret_cast<PanelFloats*>(y + r * columns) += sums[r];
  }

  /// The sums of `TileRows` rows have to fit in the registers.
  template <int TileRows>
  [[gnu::always_inline]] void multiplyPanel(int64_t panel) const {
    alignas(64) PanelFloats piece[kPieceDepth];
    for (int64_t top = 0; top < depth; top += kPieceDepth) {
      int64_t height = std::min(kPieceDepth, depth - top);
      if (bits == 4) {
        widenPiece<4>(panel, top, height, piece);
      } else {
        widenPiece<8>(panel, top, height, piece);
      }
      const float* x = input + top;
      float* y = result + panel * kStepPanelWidth;
      int64_t row = 0;
      for (; row + TileRows <= rows; row += TileRows)
        addProducts<TileRows>(x + row * depth, piece, height, y + row * columns);
      for (; row < rows; ++row) addProducts<1>(x + row * depth, piece, height, y + row * columns);
    }
  }

#ifdef __x86_64__
  [[gnu::target("avx2")]] void multiplyPanelWithAvx2(int64_t panel) const { multiplyPanel<4>(panel); }
#endif

  void multiply(int64_t panel) const {
#ifdef __x86_64__
    if (hasAvx2()) return multiplyPanelWithAvx2(panel);
#endif
    multiplyPanel<2>(panel);
  }

  const float* input;
  const uint8_t* steps;
  const float *scales, *zeroPoints;
  float* result;
  int64_t bits, rows, depth, columns, groupSize;
};

void panelProduct(Kernel& k) {
  const Tensor &x = k.input(), &scales = k["scales"], &out = k.out();
  PackedProduct product{.input = x.as<float>(),
                        .steps = k["steps"].as<uint8_t>(),
                        .scales = scales.as<float>(),
                        .zeroPoints = elements<float>(k, k["zero_points"]),
                        .result = out.as<float>(),
                        .bits = k.integer("bits"),
                        .rows = x.size(0),
                        .depth = x.size(1),
                        .columns = out.size(1),
                        .groupSize = x.size(1) / scales.size(1)};
  std::fill_n(product.result, out.numel(), 0.0F);
  k.forRanges(scales.size(0), x.numel() * kStepPanelWidth, [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) product.multiply(panel);
  });
}

// ---- ExecuTorch's embedding tables

template <int Bits>
Types inferPackedEmbedding(const Args& a) {
  const Type &table = a.self(), &scales = a.type("weight_scales");
  checkRank(table, 2, "an embedding table");
  checkIndexType(a.type("indices"));
  checkFloat(scales);
  check(table.dtype == DType::U8 || (table.dtype == DType::I8 && Bits == 8), "{} is no table of {}-bit steps", table,
        Bits);
  check(scales.rank() == 1 || scales.rank() == 2, "the scales must be a vector or a matrix, not {}", scales);
  sameSize(scales.size(0), table.size(0), "the rows of the table and of its scales");
  Sym width = table.size(1) * (8 / Bits);
  Sym groups = scales.rank() == 2 ? scales.size(1) : 1;
  check(groups != 0 && mayEqual(width % groups, 0), "rows of {} cannot be cut into {} groups", width, groups);
  if (a.has("weight_zero_points"))
    sameSize(a.type("weight_zero_points").numel(), scales.numel(), "the numbers of zero points and scales");
  Shape shape = a.type("indices").shape;
  shape.push_back(width);
  DType dtype = a.dtypeOr(scales.dtype);
  check(isFloat(dtype), "an embedding gives floats, not {}", longName(dtype));
  return {{dtype, shape}};
}

/// The steps of one row. ExecuTorch puts the first 4-bit step of a byte in its high bits, and the first 2-bit step in
/// its low bits.
void readTableRow(const Tensor& table, int64_t row, int bits, float* steps) {
  int64_t bytes = table.size(1);
  if (bits == 8) return convertElements(table.dtype, table.at(row * bytes), 1, DType::F32, steps, bytes);
  int perByte = 8 / bits;
  for (uint8_t byte : std::span(table.as<uint8_t>() + row * bytes, bytes)) {
    for (int i = 0; i < perByte; ++i) {
      int place = bits == 4 ? 1 - i : i;
      *steps++ = static_cast<float>(((byte >> (place * bits)) & ((1 << bits) - 1)) - stepOffset(bits));
    }
  }
}

void lookUpPacked(Kernel& k, int bits) {
  const Tensor &table = k.input(), &scales = k["weight_scales"], &zeroPoints = k["weight_zero_points"];
  const Tensor &indices = k["indices"], &out = k.out();
  int64_t width = out.sizes.back();
  int64_t groups = scales.rank() == 2 ? scales.size(1) : 1;
  const auto* rows = elements<int64_t>(k, indices);
  auto* values = k.scratch<float>(width);
  auto* scale = k.scratch<float>(groups);
  auto* zero = k.scratch<float>(groups);
  std::fill_n(zero, groups, 0.0F);
  for (int64_t i = 0; i < indices.numel(); ++i) {
    int64_t row = checkedIndex(rows[i], table.size(0));
    readTableRow(table, row, bits, values);
    convertElements(scales.dtype, scales.at(row * groups), 1, DType::F32, scale, groups);
    if (zeroPoints.data) convertElements(zeroPoints.dtype, zeroPoints.at(row * groups), 1, DType::F32, zero, groups);
    for (int64_t group = 0; group < groups; ++group) {
      for (float& value : std::span(values + group * (width / groups), width / groups))
        value = (value - zero[group]) * scale[group];
    }
    convertElements(DType::F32, values, 1, out.dtype, out.at(i * width), width);
  }
}

template <int Bits>
constexpr OpDef packedEmbedding(std::string_view schema, std::string_view out) {
  return {.schema = schema,
          .out = out,
          // Widening all the 16-bit scales for each call would cost more than the lookup.
          .traits = Moves,
          .infer = inferPackedEmbedding<Bits>,
          .kernel = [](Kernel& k) { lookUpPacked(k, Bits); }};
}

#define PTEC_TABLE                                                                                                 \
  "(Tensor weight, Tensor weight_scales, Tensor? weight_zero_points, int weight_quant_min, int weight_quant_max, " \
  "Tensor indices"
#define PTEC_EMBEDDINGS(name, bits)                                                                                    \
  packedEmbedding<bits>("quantized_decomposed::" name PTEC_TABLE ") -> Tensor", "quantized_decomposed::" name ".out"), \
      packedEmbedding<bits>("quantized_decomposed::" name ".dtype" PTEC_TABLE                                          \
                            ", *, ScalarType? dtype=None) -> Tensor",                                                  \
                            "quantized_decomposed::" name ".dtype_out")

constexpr OpDef kQuantizedKernels[] = {
    {.schema = "ptec::quantized_panel_product(Tensor input, Tensor steps, Tensor scales, Tensor? zero_points, int "
               "bits) -> Tensor",
     .out = "ptec::quantized_panel_product.out",
     .infer = inferPanelProduct,
     .kernel = panelProduct},
    PTEC_EMBEDDINGS("embedding_byte", 8),
    PTEC_EMBEDDINGS("embedding_4bit", 4),
    PTEC_EMBEDDINGS("embedding_2bit", 2),
};

#undef PTEC_TABLE
#undef PTEC_EMBEDDINGS

}  // namespace

std::span<const OpDef> quantizedKernels() { return kQuantizedKernels; }

}  // namespace ptec
