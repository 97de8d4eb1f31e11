// Changes of dtype or device, and copies into an existing tensor. A program has only one device.
#include "compiler/decompose/families.h"

namespace ptec {
namespace {

Vals cast(Call& c) {
  DType dtype = c.has("other") ? c.type("other").dtype : c.dtypeOr(c.self().dtype);
  return c.input().to(dtype);
}

Vals copy(Call& c) {
  checkBroadcastsTo(c.type("src").shape, c.self().shape);
  return c["src"].to(c.self().dtype).expand(c.self().shape);
}

Vals fill(Call& c) { return c.b.full(c.self().shape, c.has("value") ? c.arg("value") : 0, c.self().dtype); }

constexpr OpDef kCasts[] = {
    {.schema = "aten::to.dtype(Tensor(a) self, ScalarType dtype, bool copy=False) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = cast},
    {.schema = "aten::to.device(Tensor(a) self, ScalarType dtype, bool copy=False) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = cast},
    {.schema = "aten::to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, bool copy=False) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = cast},
    {.schema = "aten::to.other(Tensor(a) self, Tensor other, bool copy=False) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = cast},
    {.schema = "aten::type_as(Tensor(a) self, Tensor other) -> Tensor(a)", .traits = MayCopy, .decompose = cast},
    {.schema = "aten::_to_copy",
     .decompose =
         [](Call& c) {
           return c.b.append(c.op(), {c.input(), c.dtypeOr(c.self().dtype), /*non_blocking=*/false, Arg()});
         }},
    {.schema = "prims::convert_element_type(Tensor a, ScalarType dtype) -> Tensor", .decompose = cast},
    {.schema = "aten::copy", .decompose = copy},
    {.schema = "aten::fill.Scalar(Tensor self, Scalar value) -> Tensor", .decompose = fill},
    {.schema = "aten::fill.Tensor(Tensor self, Tensor value) -> Tensor", .decompose = fill},
    {.schema = "aten::zero(Tensor self) -> Tensor", .decompose = fill},
};

}  // namespace

std::span<const OpDef> castOps() { return kCasts; }

}  // namespace ptec
