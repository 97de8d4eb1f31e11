#include "ptec/support/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ptec/support/error.h"
#include "support/complex.h"
#include "support/vectorized.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "support/processor.h"

namespace ptec {
namespace {

struct Description {
  DType dtype;
  std::string_view name, longName;
};

constexpr Description kDTypes[] = {
    {DType::F32, "f32", "float32"},    {DType::I64, "i64", "int64"},     {DType::Bool, "bool", "bool"},
    {DType::F64, "f64", "float64"},    {DType::F16, "f16", "float16"},   {DType::I32, "i32", "int32"},
    {DType::I16, "i16", "int16"},      {DType::I8, "i8", "int8"},        {DType::U8, "u8", "uint8"},
    {DType::BF16, "bf16", "bfloat16"}, {DType::C64, "c64", "complex64"}, {DType::C128, "c128", "complex128"},
};

const Description& describe(DType dtype) { return *std::ranges::find(kDTypes, dtype, &Description::dtype); }

/// A bool as it is stored. Files may hold any byte there, which C++'s `bool` must not.
struct Flag {
  uint8_t byte;
};

template <class Body>
auto withStorageType(DType dtype, Body body) {
  switch (dtype) {
    case DType::U8: return body(uint8_t{});
    case DType::I8: return body(int8_t{});
    case DType::I16: return body(int16_t{});
    case DType::I32: return body(int32_t{});
    case DType::I64: return body(int64_t{});
    case DType::F16: return body(Half{});
    case DType::F32: return body(float{});
    case DType::F64: return body(double{});
    case DType::BF16: return body(BFloat16{});
    case DType::C64:
    case DType::C128:  // Callers take these apart first.
    case DType::Bool: break;
  }
  return body(Flag{});
}

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

template <class To, class From>
To convert(From value) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<From, Flag>) {
    return convert<To>(static_cast<uint8_t>(value.byte != 0));
  } else if constexpr (std::is_same_v<To, Flag>) {
    return {value != 0};
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // C++ leaves out-of-range values undefined. This is what PyTorch gives on x86, on every host.
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    bool fits = std::abs(value) < -static_cast<From>(kLowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : kLowest);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

/// A loop that the compiler vectorizes, for the casts at the edges of a 16-bit model.
template <class To, class From>
[[gnu::always_inline]] inline void convertDense(const void* source, void* destination, int64_t first, int64_t count) {
  const auto* in = static_cast<const From*>(source);
  auto* out = static_cast<To*>(destination);
  for (int64_t i = first; i < count; ++i) out[i] = convert<To>(in[i]);
}

/// Converts between float32 and a 16-bit float, from element `first` on.
[[gnu::always_inline]] inline void convertHalves(DType from, const void* source, DType to, void* destination,
                                                 int64_t first, int64_t count) {
  if (from == DType::F16) convertDense<float, Half>(source, destination, first, count);
  if (from == DType::BF16) convertDense<float, BFloat16>(source, destination, first, count);
  if (to == DType::F16) convertDense<Half, float>(source, destination, first, count);
  if (to == DType::BF16) convertDense<BFloat16, float>(source, destination, first, count);
}

#ifdef __x86_64__
/// The processor's instructions give the same bits as `Half` does, for NaN too.
[[gnu::target("avx2,f16c")]] void convertHalvesWithAvx2(DType from, const void* source, DType to, void* destination,
                                                        int64_t count) {
  constexpr int64_t kLanes = 8;
  int64_t vectors = from == DType::F16 || to == DType::F16 ? count / kLanes : 0;
  for (int64_t i = 0; i < vectors; ++i) {
    if (from == DType::F16) {
      __m128i halves = _mm_loadu_si128(static_cast<const __m128i*>(source) + i);
      _mm256_storeu_ps(static_cast<float*>(destination) + i * kLanes, _mm256_cvtph_ps(halves));
    } else {
      __m256 floats = _mm256_loadu_ps(static_cast<const float*>(source) + i * kLanes);
      _mm_storeu_si128(static_cast<__m128i*>(destination) + i, _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
  }
  convertHalves(from, source, to, destination, vectors * kLanes, count);
}
#endif

/// A real number has an imaginary part of zero, and a complex one loses its imaginary part to a real dtype.
void convertComplex(DType from, const void* source, int64_t stride, DType to, void* destination, int64_t count) {
  if (isComplex(from) && isComplex(to) && stride == 1)
    return convertElements(partType(from), source, 1, partType(to), destination, 2 * count);
  const auto* in = static_cast<const uint8_t*>(source);
  auto* out = static_cast<uint8_t*>(destination);
  for (int64_t i = 0; i < count; ++i) {
    double parts[2] = {};
    int64_t offset = i * stride * static_cast<int64_t>(elementSize(from));
    convertElements(partType(from), in + offset, 1, DType::F64, parts, partCount(from));
    if (to == DType::Bool) parts[0] = std::abs(parts[0]) + std::abs(parts[1]);
    convertElements(DType::F64, parts, 1, partType(to), out + i * elementSize(to), partCount(to));
  }
}

}  // namespace

std::string_view toString(DType dtype) { return describe(dtype).name; }
std::string_view longName(DType dtype) { return describe(dtype).longName; }

std::optional<DType> dtypeNamed(std::string_view name) {
  for (const Description& entry : kDTypes) {
    if (entry.name == name || entry.longName == name) return entry.dtype;
  }
  return std::nullopt;
}

DType dtypeFromCode(int64_t code) {
  for (const Description& entry : kDTypes) {
    if (static_cast<int64_t>(entry.dtype) == code) return entry.dtype;
  }
  fail(Code::Unsupported,
       "dtype number {} is not supported; ptec has floats, complex numbers, signed integers, uint8 and bool", code);
}

size_t elementSize(DType dtype) {
  if (isComplex(dtype)) return 2 * elementSize(partType(dtype));
  return withStorageType(dtype, [](auto element) { return sizeof element; });
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  return isFloat(a) ? DType::F32 : DType::I16;
}

// These have no branches, so that loops over them vectorize. A NaN becomes quiet, and keeps what fits of its payload.

Half::Half(float value) {
  uint32_t wide = std::bit_cast<uint32_t>(value) & 0x7fffffff;
  float magnitude = std::bit_cast<float>(wide);
  uint32_t normal = (wide - (112U << 23) + 0xfff + (wide >> 13 & 1)) >> 13;
  // The last place of 0.5 is worth as much as that of a subnormal float16, so the sum rounds as that does.
  uint32_t subnormal = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  uint32_t rest = magnitude < 0x1p-14F ? subnormal : normal;
  rest = magnitude >= 65520.0F ? 0x7c00 : rest;
  rest = std::isnan(value) ? 0x7e00 | (wide >> 13 & 0x3ff) : rest;
  bits = static_cast<uint16_t>((std::bit_cast<uint32_t>(value) >> 16 & 0x8000) | rest);
}

Half::operator float() const {
  uint32_t rest = (bits & 0x7fffU) << 13;
  uint32_t wide = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) * 0x1p112F);
  wide = rest >= 0x7c00U << 13 ? rest | 0x7f800000U : wide;
  wide = rest > 0x7c00U << 13 ? wide | 0x00400000U : wide;
  return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

BFloat16::BFloat16(float value) {
  auto wide = std::bit_cast<uint32_t>(value);
  bits = std::isnan(value) ? 0x7fc0 : static_cast<uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
}

BFloat16::operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

void convertElements(DType from, const void* source, int64_t stride, DType to, void* destination, int64_t count) {
  if (isComplex(from) || isComplex(to)) return convertComplex(from, source, stride, to, destination, count);
  bool changesWidth = (isHalf(from) && to == DType::F32) || (from == DType::F32 && isHalf(to));
  if (changesWidth && stride == 1) {
#ifdef __x86_64__
    // Every processor with AVX2 has F16C.
    if (hasAvx2()) return convertHalvesWithAvx2(from, source, to, destination, count);
#endif
    return convertHalves(from, source, to, destination, /*first=*/0, count);
  }
  withStorageType(from, [&]<class From>(From) {
    withStorageType(to, [&]<class To>(To) {
      const auto* in = static_cast<const From*>(source);
      auto* out = static_cast<To*>(destination);
      vectorized([=] {
        for (int64_t i = 0; i < count; ++i) out[i] = convert<To>(in[i * stride]);
      });
    });
  });
}

}  // namespace ptec
