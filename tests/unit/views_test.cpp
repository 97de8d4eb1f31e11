#include "native_host.h"
#include "ptec/compiler/decompose/all_ops.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

TEST_CASE("the property test of writes takes every operator that may give a view") {
  Blob script = NativeHost().open(repositoryPath("tests/conformance/properties.py"))->readAll();
  for (const Op& op : allOps().all()) {
    if (std::ranges::none_of(op.params, &Param::aliased)) continue;
    std::string key = format("\"{}\":", op.name.substr(op.name.find("::") + 2));
    CHECK_MESSAGE(script.text().find(key) != std::string_view::npos, format("add {} to VIEWS", key));
  }
}

TEST_CASE("a write to one row of an expanded tensor reaches its base and the other rows") {
  Method method = parseMethod(R"(graph(%x: f32[2]) {
    %y: f32[2] = aten::clone(%x)
    %rows: f32[3, 2] = aten::expand(%y, [3, 2])
    %first: f32[2] = aten::select.int(%rows, 0, 0)
    %negated: f32[2] = inplace aten::neg(%first)
    %last: f32[2] = aten::select.int(%rows, 0, 2)
    return %y, %last
  })");
  auto vector = [](std::array<float, 2> values) { return OwnedTensor::copyOf({DType::F32, {2}, values.data()}); };
  checkClose(convertAndRun(method, "portable", {{vector({1, 2})}}), {{vector({-1, -2}), vector({-1, -2})}});
}

}  // namespace
}  // namespace ptec
