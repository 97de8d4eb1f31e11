// Layers that only rearrange an image: shuffles of pixels and channels, and sliding patches.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

Vals pixelShuffle(Call& c) {
  Shape shape = c.op().infer(c)[0].shape;
  Sym factor = c.sym("upscale_factor");
  Sym planes = product(std::span(shape).first(shape.size() - 2));
  return c.input()
      .view({planes, factor, factor, c.self().size(-2), c.self().size(-1)})
      .permute({0, 3, 1, 4, 2})
      .view(shape);
}

Vals pixelUnshuffle(Call& c) {
  Type type = c.op().infer(c)[0];
  Sym factor = c.sym("downscale_factor");
  Sym planes = product(std::span(c.self().shape).first(type.rank() - 2));
  return c.input()
      .view({planes, type.size(-2), factor, type.size(-1), factor})
      .permute({0, 2, 4, 1, 3})
      .view(type.shape);
}

Vals channelShuffle(Call& c) {
  Val x = c.input();
  Sym groups = c.sym("groups");
  check(x.rank() > 2 && mayBeAtMost(1, groups), "the channels of {} cannot be shuffled in {} groups", x.type(), groups);
  return x.op("unflatten.int", 1, Shape{groups, x.size(1) / groups}).transpose(1, 2).view(x.shape());
}

/// For each tap and each patch of a plane of `sizes`, its offset in the plane once that is padded.
Val patchOffsets(const Call& c, const Shape& sizes) {
  Dims kernel = perDim(c, "kernel_size", 2);
  Dims stride = perDim(c, "stride", 2);
  Dims padding = perDim(c, "padding", 2);
  Dims dilation = perDim(c, "dilation", 2);
  auto along = [&](int d) {
    Sym count = windowCount(sizes[d], kernel[d], stride[d], padding[d], dilation[d], /*ceilMode=*/false);
    return windowPositions(c.b, count, kernel[d], stride[d], dilation[d]).transpose(0, 1);
  };
  Val rows = along(0).unsqueeze(1).unsqueeze(3) * (sizes[1] + 2 * Sym(padding[1]));
  return (rows + along(1).unsqueeze(1)).flatten(2, 3).flatten(0, 1);
}

/// Pads each side of the planes, or with a `sign` of -1 crops them again.
Val withMargins(const Call& c, Val x, int sign) {
  Dims padding = perDim(c, "padding", 2);
  Sym vertical = sign * Sym(padding[0]);
  Sym horizontal = sign * Sym(padding[1]);
  return x.op("constant_pad_nd", Shape{horizontal, horizontal, vertical, vertical});
}

Vals imageToColumns(Call& c) {
  Val x = c.input();
  check(x.rank() == 3 || x.rank() == 4, "patches cannot be taken from {}", x.type());
  return take(withMargins(c, x, 1).flatten(-2), -1, patchOffsets(c, {x.size(-2), x.size(-1)})).flatten(-3, -2);
}

Vals columnsToImage(Call& c) {
  Shape sizes = c.syms("output_size");
  check(c.self().rank() >= 2 && sizes.size() == 2, "{} cannot be folded into planes of {}", c.self(), sizes);
  Val offsets = patchOffsets(c, sizes);
  sameSize(c.self().size(-1), offsets.size(1), "the numbers of patches");
  Val columns = c.input().op("unflatten.int", -2, Shape{c.self().size(-2) / offsets.size(0), offsets.size(0)});
  for (int d = 0; d < 2; ++d) sizes[d] += 2 * Sym(perDim(c, "padding", 2)[d]);
  Val canvas = c.b.full(withLast(columns.shape(), sizes), 0, columns.dtype());
  Val sums = canvas.flatten(-2).op("index_add", -1, offsets.flatten(), columns.flatten(-2));
  return withMargins(c, sums.view(canvas.shape()), -1);
}

#define PTEC_PATCHES "int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor"

constexpr OpDef kPatches[] = {
    {.schema = "aten::pixel_shuffle", .decompose = pixelShuffle},
    {.schema = "aten::pixel_unshuffle", .decompose = pixelUnshuffle},
    {.schema = "aten::channel_shuffle(Tensor self, SymInt groups) -> Tensor", .decompose = channelShuffle},
    {.schema = "aten::native_channel_shuffle(Tensor self, SymInt groups) -> Tensor", .decompose = channelShuffle},
    {.schema = "aten::im2col(Tensor self, " PTEC_PATCHES, .decompose = imageToColumns},
    {.schema = "aten::col2im(Tensor self, SymInt[2] output_size, " PTEC_PATCHES,
     .traits = RoundsOnce,
     .decompose = columnsToImage},
};

}  // namespace

std::span<const OpDef> patchOps() { return kPatches; }

}  // namespace ptec
