// Element types and PyTorch's rules for combining them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace ptec {

/// Numbered as in c10 and in .pte files.
enum class DType : uint8_t {
  U8 = 0,
  I8 = 1,
  I16 = 2,
  I32 = 3,
  I64 = 4,
  F16 = 5,
  F32 = 6,
  F64 = 7,
  C64 = 9,
  C128 = 10,
  Bool = 11,
  BF16 = 15
};

/// "f32", as in the text IR.
std::string_view toString(DType dtype);
/// "float32", as in PyTorch and NumPy.
std::string_view longName(DType dtype);
/// Takes either name.
std::optional<DType> dtypeNamed(std::string_view name);
DType dtypeFromCode(int64_t code);

size_t elementSize(DType dtype);

constexpr bool isHalf(DType t) { return t == DType::F16 || t == DType::BF16; }
constexpr bool isFloat(DType t) { return isHalf(t) || t == DType::F32 || t == DType::F64; }
/// Complex tensors are what a program takes and gives. Inside it their real and imaginary parts are tensors of floats.
constexpr bool isComplex(DType t) { return t == DType::C64 || t == DType::C128; }
constexpr bool isInteger(DType t) { return !isFloat(t) && !isComplex(t) && t != DType::Bool; }

/// Bool, then integers, then floats, then complex numbers: promotion never moves down this order.
constexpr int category(DType t) {
  if (isComplex(t)) return 3;
  return isFloat(t) ? 2 : static_cast<int>(isInteger(t));
}

/// The smallest dtype that holds both, as `torch.promote_types` gives it.
DType promote(DType a, DType b);

/// 16-bit floats are storage only; all arithmetic on them happens in `float`.
struct Half {
  Half() = default;
  explicit Half(float value);
  explicit operator float() const;
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
  uint16_t bits;
};

template <class T>
constexpr DType dtypeOf() {
  if constexpr (std::is_same_v<T, float>) return DType::F32;
  if constexpr (std::is_same_v<T, double>) return DType::F64;
  if constexpr (std::is_same_v<T, int32_t>) return DType::I32;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::U8;
  if constexpr (std::is_same_v<T, bool>) return DType::Bool;
  if constexpr (std::is_same_v<T, int64_t>) return DType::I64;
}

/// Converts `count` elements, `stride` elements apart, to consecutive ones, as `Tensor.to` would.
void convertElements(DType from, const void* source, int64_t stride, DType to, void* destination, int64_t count);

}  // namespace ptec
