// Regions and tables that PyTorch has no answer for, because it would read outside its tensors.
#include <limits>

#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

/// The errors of ptec's kernels and of the stock forms, for a method that takes one tensor.
template <class T>
std::array<doctest::String, 2> errorsOfBothForms(std::string_view text, const Dims& sizes, std::vector<T> elements) {
  ConvertOptions options;
  options.requireStock = true;
  SourcePtr program = programOf(parseMethod(text), options);
  std::array inputs{Tensor{dtypeOf<T>(), sizes, elements.data()}};
  return {errorOf([&] { Session(program).run("forward", inputs); }),
          errorOf([&] { Session(program, {.kernels = &kernelsForStockForms()}).run("forward", inputs); })};
}

std::array<doctest::String, 2> errorsForRegion(std::string_view call, const std::vector<float>& region) {
  std::string text = format(R"(graph(%r: f32[1, 5]) {{
    %x: f32[1, 1, 2, 2] = constant [1, 2, 3, 4]
    {}
    return %y
  }})",
                            call);
  return errorsOfBothForms(text, {1, 5}, region);
}

TEST_CASE("a region that no image can have is an error") {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  for (std::string_view call : {"%y = torchvision::roi_align(%x, %r, 1.0, 2, 2, -1, True)",
                                "%y, %i = torchvision::roi_pool(%x, %r, 1.0, 2, 2)"}) {
    CAPTURE(call);
    for (const doctest::String& error : errorsForRegion(call, {0, 0, 0, 1, 1})) CHECK(error == "no error");
    for (float image : {-1.0F, 1.0F, kNaN}) {
      for (const doctest::String& error : errorsForRegion(call, {image, 0, 0, 1, 1}))
        CHECK(error == doctest::Contains("batch"));
    }
    for (float right : {1e20F, -1e20F, kNaN}) {
      for (const doctest::String& error : errorsForRegion(call, {0, 0, 0, right, 1}))
        CHECK(error == doctest::Contains("region"));
    }
  }
}

TEST_CASE("resampling outside a tensor is an error") {
  constexpr std::string_view kText = R"(graph(%starts: i64[1]) {
    %x: f32[3] = constant [1, 2, 3]
    %counts: i64[1] = constant [2]
    %weights: f32[1, 2] = constant [0.5, 0.5]
    %y = ptec::resample(%x, 0, %starts, %counts, %weights)
    return %y
  })";
  for (int64_t start : {-1, 0, 1, 2}) {
    CAPTURE(start);
    for (const doctest::String& error : errorsOfBothForms(kText, {1}, std::vector{start}))
      CHECK((error == "no error") == (start == 0 || start == 1));
  }
}

}  // namespace
}  // namespace ptec
