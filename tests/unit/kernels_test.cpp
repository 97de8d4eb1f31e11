// What the recorded cases cannot show of the kernels: their accuracy over all floats, and their refusals.
#include <bit>

#include "ops/kernels/special_functions.h"
#include "running.h"
#include "support/math.h"
#include "testing.h"

namespace ptec {
namespace {

template <class T>
OwnedTensor vectorHolding(std::vector<T> values) {
  return OwnedTensor::copyOf({dtypeOf<T>(), {std::ssize(values)}, values.data()});
}

/// Floats of every exponent and sign, many more of ordinary size, and the special ones.
std::vector<float> floatsOfEveryKind() {
  std::vector<float> values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 262139)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (int i = -8000; i <= 8000; ++i) values.push_back(static_cast<float>(i) / 1000);
  for (float x : {0.0F, 0x1p-149F, 0x1.fffffep-1F, 0x1.000002p0F, 3.14159274F, 1.57079637F, 0x1.fffffep127F, INFINITY})
    values.insert(values.end(), {x, -x});
  return values;
}

/// Whether `actual` is one of the two floats around `exact`, with its sign even if that is zero.
bool isFaithful(float actual, double exact) {
  auto nearest = static_cast<float>(exact);
  if (std::isnan(exact)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(exact)) return false;
  return actual == nearest ||
         (nearest != exact && actual == std::nextafter(nearest, exact > nearest ? INFINITY : -INFINITY));
}

/// Compares `call`, on `%a` and `%b`, with the same call in float64, which is computed in another way.
void checkFaithful(std::string_view call, const std::vector<float>& a, const std::vector<float>& b,
                   double errorNearZero = 0) {
  auto resultIn = [&]<class T>(T) {
    Method method = parseMethod(
        format("graph(%a: {0}[{1}], %b: {0}[{1}]) {{ %y = aten::{2}; return %y }}", dtypeOf<T>(), a.size(), call));
    return interpret(method, {{vectorHolding<T>({a.begin(), a.end()}), vectorHolding<T>({b.begin(), b.end()})}})[0][0];
  };
  OwnedTensor actual = resultIn(float{}), exact = resultIn(double{});
  for (size_t i = 0; i < a.size(); ++i) {
    float y = actual.view().as<float>()[i];
    double wanted = exact.view().as<double>()[i];
    if (isFaithful(y, wanted) || std::abs(y - wanted) < errorNearZero) continue;
    FAIL_CHECK(format("{} gives {} for {} and {}, not {}", call, y, a[i], b[i], wanted));
    return;
  }
}

TEST_CASE("functions of a float32 are less than one unit in the last place off") {
  std::vector<float> x = floatsOfEveryKind();
  for (std::string_view name :
       {"acos",  "acosh", "asin", "asinh", "atan",  "atanh", "cos", "cosh", "erf", "erfc", "erfinv",       "exp2",
        "expm1", "gelu",  "log",  "log10", "log1p", "log2",  "sin", "sinh", "tan", "tanh", "special_ndtri"})
    checkFaithful(format("{}(%a)", name), x, x);
}

TEST_CASE("the gamma and Bessel functions of a float32 are as close, except near the zeros of a wave") {
  std::vector<float> x = floatsOfEveryKind();
  for (std::string_view name :
       {"lgamma", "i0", "special_i0e", "special_i1", "special_i1e", "special_modified_bessel_k0",
        "special_modified_bessel_k1", "special_scaled_modified_bessel_k0", "special_scaled_modified_bessel_k1"})
    checkFaithful(format("{}(%a)", name), x, x);
  for (std::string_view name : {"j0", "j1", "y0", "y1"})
    checkFaithful(format("special_bessel_{}(%a)", name), x, x, /*errorNearZero=*/3e-8);
}

TEST_CASE("functions of two float32s are less than one unit in the last place off") {
  std::vector<float> values = floatsOfEveryKind(), a, b;
  Dice dice(1);
  for (float x : values) {
    a.push_back(x);
    b.push_back(values[dice.roll(0, std::ssize(values) - 1)]);
  }
  const std::array kSpecial{0.0F, -0.0F, 1.0F, -1.0F, 0.5F, 2.0F, -2.0F, 3.0F, -3.0F, 1e30F, INFINITY, -INFINITY, NAN};
  for (float x : kSpecial) {
    a.insert(a.end(), kSpecial.size(), x);
    b.insert(b.end(), kSpecial.begin(), kSpecial.end());
  }
  for (std::string_view name : {"atan2", "hypot", "pow.Tensor_Tensor", "fmod.Tensor"})
    checkFaithful(format("{}(%a, %b)", name), a, b);
}

TEST_CASE("the Bessel functions I and K keep their Wronskian, on both sides of each change of method") {
  for (int i = -4000; i <= 4000; ++i) {
    double x = 2 * math::exp(i * std::abs(i) / 40000.0);
    double products =
        math::scaledBesselI(0, x) * math::scaledBesselK(1, x) + math::scaledBesselI(1, x) * math::scaledBesselK(0, x);
    REQUIRE_MESSAGE(std::abs(x * products - 1) < 1e-14, x);
  }
  CHECK(math::scaledBesselK(0, math::kInfinity) == 0);
}

TEST_CASE("bags and scatters refuse positions that are out of range") {
  auto failure = [](std::string_view call, std::vector<int64_t> indices, std::vector<int64_t> offsets) {
    Method method =
        parseMethod(format("graph(%x: f32[3, 2], %indices: i64[3], %offsets: i64[2]) {{ %y = {}; return %y }}", call));
    Tensors inputs{Dice(1).tensor(DType::F32, {3, 2}), vectorHolding(std::move(indices)),
                   vectorHolding(std::move(offsets))};
    return errorOf([&] { convertAndRun(method, "portable", {inputs}); });
  };
  constexpr std::string_view kBag = "ptec::embedding_bag(%x, %indices, %offsets, 0, None, False, -1)";
  CHECK(failure(kBag, {0, 1, 3}, {0, 1}) == doctest::Contains("index 3 is out of range"));
  CHECK(failure(kBag, {0, 1, 2}, {2, 1}) == doctest::Contains("the offsets of bags"));
  CHECK(failure(kBag, {0, 1, 2}, {0, 4}) == doctest::Contains("the offsets of bags"));
  CHECK(failure(kBag, {0, 1, 2}, {-1, 1}) == doctest::Contains("the offsets of bags"));
  constexpr std::string_view kScatter = "aten::index_reduce(%x, 0, %indices, %x, 'amax')";
  CHECK(failure(kScatter, {0, -1, 2}, {0, 0}) == doctest::Contains("index -1 is out of range"));
}

}  // namespace
}  // namespace ptec
