// Convolutions. All become `convolution` over two dims of a batch, with every list written out.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

Dims withoutFirst(const Dims& dims) { return std::span(dims.begin() + 1, dims.end()); }

Val convolvePlanes(const Call& c, Val x, Val weight, FunctionRef<Dims(std::string_view)> list) {
  Dims outputPadding = c.flag("transposed") ? list("output_padding") : Dims{0, 0};
  return keepWith(c, {x, weight, c["bias"], list("stride"), list("padding"), list("dilation"), c.flag("transposed"),
                      outputPadding, c.sym("groups")})[0];
}

/// For each output depth and each tap along it, the plane that is read. Padding reads the one past the last.
Val sourcePlanes(const Call& c, const Sym& count) {
  Sym depth = c.self().size(2);
  Sym taps = c.type("weight").size(2);
  int64_t stride = perDim(c, "stride", 3)[0];
  int64_t padding = perDim(c, "padding", 3)[0];
  int64_t dilation = perDim(c, "dilation", 3)[0];
  auto inside = [&](Val plane) { return where((plane >= 0) & (plane < depth), plane, depth); };
  if (!c.flag("transposed")) return inside(windowPositions(c.b, count, taps, stride, dilation) - padding);
  Val spread = windowPositions(c.b, count, taps, 1, -dilation) + padding;
  Val plane = spread.op("floor_divide", stride);
  return where((plane * stride).eq(spread), inside(plane), depth);
}

/// Output depths join the batch, and the taps along the depth join the channels.
Val convolveVolumes(const Call& c, const Shape& shape) {
  Val x = c.input();
  Val weight = c["weight"];
  bool readsPadding = c.flag("transposed") || perDim(c, "padding", 3)[0] > 0;
  bool readsEachOnce = !readsPadding && weight.size(2) == 1 && shape[2] == x.size(2);
  if (readsEachOnce) {
    x = x.unsqueeze(3);
  } else {
    Val planes = padded(x, 2, 0, readsPadding ? 1 : 0);
    x = take(planes, 2, sourcePlanes(c, shape[2]));
  }
  weight = c.flag("transposed") ? weight.transpose(1, 2).flatten(0, 1) : weight.flatten(1, 2);
  Val y = convolvePlanes(c, x.transpose(1, 2).flatten(2, 3).flatten(0, 1), weight,
                         [&](std::string_view name) { return withoutFirst(perDim(c, name, 3)); });
  return y.view({shape[0], shape[2], shape[1], shape[3], shape[4]}).transpose(1, 2);
}

Vals convolution(Call& c) {
  Shape shape = c.op().infer(c)[0].shape;
  if (shape.size() == 5) return convolveVolumes(c, shape);
  if (shape.size() == 4) {
    return convolvePlanes(c, c.input(), c["weight"], [&](std::string_view name) { return perDim(c, name, 2); });
  }
  auto behindOneRow = [&](std::string_view name) {
    return Dims{name.ends_with("padding") ? 0 : 1, perDim(c, name, 1)[0]};
  };
  return convolvePlanes(c, c.input().unsqueeze(2), c["weight"].unsqueeze(2), behindOneRow).squeeze(2);
}

/// Also takes one sample without a dim for the batch.
Val convolveAny(const Call& c, Val x, const Arg& padding) {
  if (x.rank() == c.type("weight").rank() - 1) return convolveAny(c, x.unsqueeze(0), padding).squeeze(0);
  bool transposed = c.has("output_padding");
  return x.op("convolution", c["weight"], c["bias"], c.arg("stride"), padding, c.arg("dilation"), transposed,
              transposed ? c.arg("output_padding") : Arg(0), c.arg("groups"));
}

Vals paddedByNumbers(Call& c) { return convolveAny(c, c.input(), c.arg("padding")); }

Vals paddedByName(Call& c) {
  if (c.string("padding") == "valid") return convolveAny(c, c.input(), 0);
  check(c.string("padding") == "same", "a convolution's padding must be valid or same, not {}", c.string("padding"));
  const Type& weight = c.type("weight");
  Dims dilation = perDim(c, "dilation", weight.rank() - 2);
  // What cannot be shared evenly between the two sides goes at the end.
  Shape even, uneven;
  for (int d = 0; d < dilation.size(); ++d) {
    Sym total = (weight.size(2 + d) - 1) * dilation[d];
    even.push_back(total / 2);
    uneven.insert(uneven.begin(), {0, total % 2});
  }
  return convolveAny(c, c.input().op("constant_pad_nd", uneven), even);
}

Vals timeBatchChannel(Call& c) {
  Val x = c.input().permute({1, 2, 0});
  return x.op("conv1d", c["weight"].permute({2, 1, 0}), c["bias"], 1, c.arg("pad")).permute({2, 0, 1});
}

Vals toConvolution(Call& c) { return c.forward("convolution"); }

#define PTEC_OPERANDS "(Tensor input, Tensor weight, Tensor? bias=None, SymInt[] stride=1, "
#define PTEC_PLAIN PTEC_OPERANDS "SymInt[] padding=0, SymInt[] dilation=1, SymInt groups=1) -> Tensor"
#define PTEC_NAMED PTEC_OPERANDS "str padding='valid', SymInt[] dilation=1, SymInt groups=1) -> Tensor"
#define PTEC_TRANSPOSED \
  PTEC_OPERANDS "SymInt[] padding=0, SymInt[] output_padding=0, SymInt groups=1, SymInt[] dilation=1) -> Tensor"
#define PTEC_TRACED                                                                                         \
  "(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool " \
  "transposed, SymInt[] output_padding, SymInt groups, bool benchmark, bool deterministic, bool cudnn_enabled"

constexpr OpDef kConvolutions[] = {
    {.schema = "aten::convolution", .decompose = convolution},
    {.schema = "aten::conv1d" PTEC_PLAIN, .decompose = paddedByNumbers},
    {.schema = "aten::conv2d" PTEC_PLAIN, .decompose = paddedByNumbers},
    {.schema = "aten::conv3d" PTEC_PLAIN, .decompose = paddedByNumbers},
    {.schema = "aten::conv1d.padding" PTEC_NAMED, .decompose = paddedByName},
    {.schema = "aten::conv2d.padding" PTEC_NAMED, .decompose = paddedByName},
    {.schema = "aten::conv3d.padding" PTEC_NAMED, .decompose = paddedByName},
    {.schema = "aten::_convolution_mode" PTEC_NAMED, .decompose = paddedByName},
    {.schema = "aten::conv_transpose1d" PTEC_TRANSPOSED, .decompose = paddedByNumbers},
    {.schema = "aten::conv_transpose2d.input" PTEC_TRANSPOSED, .decompose = paddedByNumbers},
    {.schema = "aten::conv_transpose3d.input" PTEC_TRANSPOSED, .decompose = paddedByNumbers},
    {.schema = "aten::_convolution" PTEC_TRACED ", bool allow_tf32) -> Tensor", .decompose = toConvolution},
    {.schema = "aten::_convolution.deprecated" PTEC_TRACED ") -> Tensor", .decompose = toConvolution},
    {.schema = "aten::conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor",
     .decompose = timeBatchChannel},
};

}  // namespace

std::span<const OpDef> convolutionOps() { return kConvolutions; }

}  // namespace ptec
