// Deformable convolution. The samples of each window are laid side by side, so that an ordinary convolution can weigh
// them, on any backend.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

/// The stock form of `ptec::sample_pixels`, which reads each neighbour from images with a border of zeros.
Vals gatherPixels(Call& c) {
  Val images = padded(padded(c.input(), 1, 1, 1), 2, 1, 1);
  Sym height = c.self().size(1), width = c.self().size(2), groups = c.self().size(3);
  Val y = c["rows"], x = c["columns"];
  // A NaN is neither of these. It reads the border, with weights that are NaN.
  Val isInside = (y > -1) & (y < height) & (x > -1) & (x < width);
  Val isOutside = (y <= -1) | (y >= height) | (x <= -1) | (x >= width);
  Val top = y.op("floor"), left = x.op("floor");
  Val down = where(isOutside, 0, y - top).unsqueeze(3), across = where(isOutside, 0, x - left).unsqueeze(3);

  auto inPadded = [&](Val position) { return where(isInside, position, -1).to(DType::I64) + 1; };
  Val topLeft = (positionsAlong(y, 0) * images.size(1) + inPadded(top)) * images.size(2) + inPadded(left);
  Val vectors = images.flatten(0, 3);
  auto pixel = [&](const Sym& offset) {
    return take(vectors, 0, where(isInside, (topLeft + offset) * groups + positionsAlong(y, 2), 0));
  };
  auto blendRow = [&](const Sym& offset) {
    Val fromLeft = pixel(offset) * (1 - across);
    return fromLeft + pixel(offset + 1) * across;
  };
  Val fromAbove = blendRow(0) * (1 - down);
  Val samples = fromAbove + blendRow(images.size(2)) * down;
  return c.has("gains") ? samples * c["gains"].unsqueeze(3) : samples;
}

/// Where the windows would read along the rows (0) or the columns (1) with no offsets, as [windows, kernel].
Val regularPositions(const Call& c, int axis) {
  auto option = [&](std::string_view name) { return c.integer(format("{}_{}", name, axis == 0 ? 'h' : 'w')); };
  int64_t stride = option("stride"), padding = option("pad"), dilation = option("dilation");
  Sym kernel = c.type("weight").size(2 + axis);
  Sym count = c.type("offset").size(2 + axis);
  sameSize(count, windowCount(c.self().size(2 + axis), kernel, stride, padding, dilation, /*ceilMode=*/false),
           "the numbers of offsets and windows");
  return (windowPositions(c.b, count, kernel, stride, dilation) - padding).to(c.self().dtype);
}

Vals deformableConvolution(Call& c) {
  for (std::string_view name : {"input", "weight", "offset"}) checkRank(c.type(name), 4, name);
  Val x = c.input(), weight = c["weight"], offset = c["offset"];
  Sym batch = x.size(0), channels = x.size(1), groups = c.sym("offset_groups");
  Sym height = offset.size(2), width = offset.size(3), kernelHeight = weight.size(2), kernelWidth = weight.size(3);
  Sym taps = kernelHeight * kernelWidth;
  check(mayBeAtMost(1, groups) && mayEqual(channels % groups, 0), "{} channels do not form {} groups", channels,
        groups);

  // These are [batch, groups, kernel height, kernel width, height, width].
  Shape perTap{batch, groups, kernelHeight, kernelWidth, height, width};
  auto offsets = [&](int axis) {
    return offset.view({batch, groups * taps, 2, height * width}).select(2, axis).view(perTap);
  };
  Val rows = offsets(0) + regularPositions(c, 0).transpose(0, 1).view({kernelHeight, 1, height, 1});
  Val columns = offsets(1) + regularPositions(c, 1).transpose(0, 1).view({kernelWidth, 1, width});

  auto byWindow = [&](Val values) {
    return values.view({batch, groups, taps, height * width}).transpose(1, 3).flatten(1, 2);
  };
  Val images = x.movedim(1, 3).view({batch, x.size(2), x.size(3), groups, channels / groups});
  Val gains = c.flag("use_mask") ? byWindow(c["mask"]) : Val();
  Val samples = images.op("ptec::sample_pixels", byWindow(rows), byWindow(columns), gains);
  Val windows = samples.view({batch, height, width * taps, channels}).movedim(3, 1);
  return windows.op("conv2d", weight.flatten(2).unsqueeze(2), c["bias"], /*stride=*/Shape{1, taps}, /*padding=*/0,
                    /*dilation=*/1, c.sym("groups"));
}

constexpr OpDef kDeformations[] = {
    {.schema = "ptec::sample_pixels", .traits = HasStockForm, .decompose = gatherPixels},
    {.schema =
         "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt "
         "stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt "
         "groups, SymInt offset_groups, bool use_mask) -> Tensor",
     .traits = RoundsOnce,
     .decompose = deformableConvolution},
};

}  // namespace

std::span<const OpDef> deformOps() { return kDeformations; }

}  // namespace ptec
