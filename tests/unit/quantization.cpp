#include <doctest/doctest.h>

#include <cmath>

#include "compiler/quantize/histogram.h"
#include "compiler/quantize/weights.h"

namespace ptec {
namespace {

ConstantPtr constantOf(const Dims& sizes, const std::vector<float>& values) {
  std::span bytes(reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(float));
  return Constant::of({DType::F32, sizes, Buffer::copyOf(bytes)});
}

template <typename T>
std::vector<T> elementsOf(const ConstantPtr& constant) {
  OwnedTensor tensor = constant->load();
  return {tensor.view().as<T>(), tensor.view().as<T>() + tensor.view().numel()};
}

TEST_CASE("the taps of a convolution are rounded so that their errors cancel") {
  // The first weight makes a step 1.
  std::vector<float> values{127, 0.3F, 0.45F, 0.4F, -2.4F, -1.45F, -0.3F, -0.45F};
  CHECK(elementsOf<int8_t>(roundToInt8(constantOf({1, 2, 2, 2}, values)).steps) ==
        std::vector<int8_t>{127, 0, 1, 0, -2, -2, 0, -1});
  CHECK(elementsOf<int8_t>(roundToInt8(constantOf({1, 8}, values)).steps) ==
        std::vector<int8_t>{127, 0, 0, 0, -2, -1, 0, 0});
}

TEST_CASE("a corrected bias makes up for rounded weights, with the means of each row's own group") {
  ConstantPtr weight = constantOf({2, 2, 1}, {127, 0.25F, -1.25F, 127});
  NarrowWeight narrow = roundToInt8(weight);
  CHECK(elementsOf<float>(correctedBias(weight, narrow, nullptr, {4, 8})) == std::vector<float>{2, -1});
  CHECK(elementsOf<float>(correctedBias(weight, narrow, constantOf({2}, {10, 20}), {4, 8, 12, 16})) ==
        std::vector<float>{12, 17});
}

TEST_CASE("a range clips an outlier only when that lowers the error") {
  auto rangeOf = [](int commonValues) {
    Histogram histogram;
    for (int i = 0; i < commonValues; ++i) histogram.add(1);
    histogram.add(20);
    return histogram.bestRange();
  };
  CHECK(Histogram().bestRange() == std::pair(0.0F, 0.0F));
  CHECK(rangeOf(100) == std::pair(0.0F, 20.0F));
  CHECK(rangeOf(1'000'000) == std::pair(0.0F, 10.0F));
}

}  // namespace
}  // namespace ptec
