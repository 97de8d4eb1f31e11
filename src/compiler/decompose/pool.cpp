// Pools. A line is pooled as a plane of one row, and a volume as its planes and then its depth.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

/// The last `count` sizes, which a pool acts on.
Shape pooledSizes(Val x, int count) {
  check(x.rank() == count + 1 || x.rank() == count + 2, "a pool over {} dims cannot take {}", count, x.type());
  return {x.shape().end() - count, x.shape().end()};
}

/// `x` as [batch, channels, ...] with `count` dims to pool.
Val batched(Val x, int count) {
  pooledSizes(x, count);  // Checks the rank.
  return x.rank() == count + 1 ? x.unsqueeze(0) : x;
}

/// A 2-D window that acts on rows as `window` does on its dim `rows`, and likewise on columns. -1 pools nothing there.
PoolWindow onPlanes(PoolWindow window, int rows, int columns) {
  auto pick = [&](Dims& list, int64_t neutral) {
    list = {rows < 0 ? neutral : list[rows], columns < 0 ? neutral : list[columns]};
  };
  pick(window.kernel, 1);
  pick(window.stride, 1);
  pick(window.padding, 0);
  pick(window.dilation, 1);
  return window;
}

/// Rank-4 views of a volume: its planes as channels, and, once those are pooled, each of them as one row.
Val planesOf(Val volume) { return batched(volume, 3).flatten(1, 2); }
Val rowsOf(Val planes, Val volume) {
  return planes.view({planes.size(0), volume.size(-4), volume.size(-3), planes.size(2) * planes.size(3)});
}

/// The maxima and their positions. The two are separate calls, so that unused positions cost nothing.
Vals maxOfPlanes(Val x, const PoolWindow& window) {
  Builder& b = x.builder();
  std::vector<Arg> args{x, window.kernel, window.stride, window.padding, window.dilation, window.ceilMode};
  return {b.call("max_pool2d", args)[0], b.append(b.graph.ops()["aten::max_pool2d_with_indices"], args)[1]};
}

Vals maxOfVolumes(Val x, const PoolWindow& window) {
  Vals planes = maxOfPlanes(planesOf(x), onPlanes(window, 1, 2));
  Val rows = rowsOf(planes[0], x);
  Vals volumes = maxOfPlanes(rows, onPlanes(window, 0, -1));
  Val winners = volumes[1].flatten(2);
  Val withinPlane = rowsOf(planes[1], x).flatten(2).op("gather", 2, winners);
  return {volumes[0], winners.op("floor_divide", rows.size(3)) * (x.size(-2) * x.size(-1)) + withinPlane};
}

Vals maxOfWindows(Val x, const PoolWindow& window) {
  int count = window.kernel.size();
  Shape shape = window.resultShape(x.shape());
  Vals results;
  if (count == 1) results = maxOfPlanes(batched(x, 1).unsqueeze(2), onPlanes(window, -1, 0));
  if (count == 2) results = maxOfPlanes(batched(x, 2), window);
  if (count == 3) results = maxOfVolumes(x, window);
  return {results[0].view(shape), results[1].view(shape)};
}

template <int count>
Vals maxPool(Call& c) {
  return wanted(c, maxOfWindows(c.input(), PoolWindow(c, count)));
}

Types inferMaxPool(const Args& a) { return {a.self().with(PoolWindow(a, 2).resultShape(a.self().shape))}; }

Vals lowerMaxPool(Call& c) {
  PoolWindow window(c, 2);
  const Op& kernel = c.b.graph.ops()["aten::max_pool2d_with_indices"];
  return c.b.append(kernel,
                    {c.input(), window.kernel, window.stride, window.padding, window.dilation, window.ceilMode})[0];
}

Val meanOfPlanes(const Call& c, Val x, const PoolWindow& window, const Arg& divisor) {
  return c.b.append(c.b.graph.ops()["aten::avg_pool2d"], {x, window.kernel, window.stride, window.padding,
                                                          window.ceilMode, c.flag("count_include_pad"), divisor})[0];
}

template <int count>
Vals averagePool(Call& c) {
  PoolWindow window(c, count);
  Val x = c.input();
  Shape shape = window.resultShape(x.shape());
  Arg divisor = c.has("divisor_override") ? c.arg("divisor_override") : Arg();
  if (count == 1) return meanOfPlanes(c, batched(x, 1).unsqueeze(2), onPlanes(window, -1, 0), divisor).view(shape);
  if (count == 2) return meanOfPlanes(c, batched(x, 2), window, divisor).view(shape);
  supportOnly(isFloat(x.dtype()), "a 3-D average pool of integers is not supported; convert its input to float");
  Val planes = meanOfPlanes(c, planesOf(x), onPlanes(window, 1, 2), divisor);
  return meanOfPlanes(c, rowsOf(planes, x), onPlanes(window, 0, -1), divisor.isNone() ? Arg() : Arg(1)).view(shape);
}

Shape outputSizes(const Call& c, int count) {
  const Shape& sizes = c.syms("output_size");
  check(std::ssize(sizes) == count, "`output_size` must have {} entries, but is {}", count, sizes);
  return sizes;
}

/// The [outputs, length] positions in each adaptive window. Shorter windows repeat their last.
Val adaptiveWindows(Builder& b, const Sym& inputs, const Sym& outputs) {
  Sym length = ceilDiv(inputs, outputs) + (inputs % outputs == 0 ? 0 : 1);
  Val start = b.arange(outputs).unsqueeze(1) * inputs;
  Val first = start.op("floor_divide", outputs);
  Val last = (start + (inputs - 1)).op("floor_divide", outputs);
  return (first + b.arange(std::min(length.upperBound(), inputs.upperBound()))).op("minimum", last);
}

Val adaptiveMeanOfRows(Val x, const Sym& outputs) {
  Val windows = adaptiveWindows(x.builder(), x.size(-1), outputs);
  Val counts = startsRun(windows, 1);
  return where(counts, take(x, -1, windows), 0).sum({-1}) / counts.sum({1});
}

Val adaptiveMeanOfPlanes(Val x, const Shape& sizes) {
  Shape from = pooledSizes(x, 2);
  if (sizes == from) return x;
  if (sizes == Shape{1, 1}) return x.mean({2, 3}, /*keepdim=*/true);
  Shape kernel;
  for (size_t d = 0; d < 2; ++d) {
    bool isEven = from[d].isConstant() && sizes[d].isConstant() && sizes[d] != 0 && from[d] % sizes[d] == 0;
    if (isEven || from[d] == sizes[d]) kernel.push_back(isEven ? from[d] / sizes[d] : 1);
  }
  if (kernel.size() == 2) return x.op("avg_pool2d", kernel);
  if (x.dtype() == DType::F64 && product(sizes) != 0) {  // The stock kernel would sum in float32.
    return adaptiveMeanOfRows(adaptiveMeanOfRows(x, sizes[1]).transpose(2, 3), sizes[0]).transpose(2, 3);
  }
  return x.builder().append(x.builder().graph.ops()["aten::_adaptive_avg_pool2d"], {x, sizes})[0];
}

template <int count>
Vals adaptiveAveragePool(Call& c) {
  Val x = c.input();
  Shape sizes = outputSizes(c, count);
  Shape shape = withLast(x.shape(), sizes);
  if (count == 1) return adaptiveMeanOfPlanes(batched(x, 1).unsqueeze(2), {1, sizes[0]}).view(shape);
  if (count == 2) return adaptiveMeanOfPlanes(batched(x, 2), sizes).view(shape);
  Val rows = rowsOf(adaptiveMeanOfPlanes(planesOf(x), {sizes[1], sizes[2]}), x);
  return adaptiveMeanOfPlanes(rows, {sizes[0], rows.size(3)}).view(shape);
}

/// Lays the windows side by side, where an ordinary pool can take them.
template <int count>
Vals adaptiveMaxPool(Call& c) {
  Val x = c.input();
  Shape from = pooledSizes(x, count);
  Shape sizes = outputSizes(c, count);
  Shape kernel;
  if (product(sizes) == 0) {
    Shape shape = withLast(x.shape(), sizes);
    return {c.b.full(shape, 0, x.dtype()), c.b.full(shape, 0, DType::I64)};
  }
  Val positions = c.b.arange(product(from)).view(from);
  for (int d = 0; d < count; ++d) {
    Val windows = adaptiveWindows(c.b, from[d], sizes[d]);
    kernel.push_back(windows.size(1));
    if (from[d].isConstant() && windows.numel() == from[d]) continue;
    x = take(x, d - count, windows.flatten());
    positions = take(positions, d, windows.flatten());
  }
  Vals results = x.ops(format("max_pool{}d_with_indices", count), kernel);
  if (product(sizes) == 1) results[0] = c.input().amax(dimsFrom(x, x.rank() - count), /*keepdim=*/true);
  return {results[0], take(positions.flatten(), 0, results[1])};
}

/// Where each window of a fractional pool starts. `phases` is [batch, channels, 1], and its dtype decides the rounding.
Val fractionalStarts(Val phases, const Sym& lastStart, const Sym& outputs) {
  Builder& b = phases.builder();
  Val stride = b.full({}, lastStart, phases.dtype()) / max(outputs - 1, 1);
  Val number = b.arange(outputs);
  Val starts = ((number + phases) * stride).to(DType::I64) - (phases * stride).to(DType::I64);
  return where(number.eq(outputs - 1), lastStart, starts);
}

/// Lays each channel's own windows side by side, where an ordinary pool can take them.
template <int count>
Vals fractionalMaxPool(Call& c) {
  Val x = batched(c.input(), count);
  Shape sizes = outputSizes(c, count);
  Dims kernel = perDim(c, "kernel_size", count);
  Val samples = c["random_samples"].slice(0, 0, x.size(0));
  Val positions = c.b.full({x.size(0), x.size(1)}, 0, DType::I64);
  for (int d = 0; d < count; ++d) {
    int sample = count == 2 ? 1 - d : d;  // The samples of a plane, but not of a volume, start with its width.
    Val starts = fractionalStarts(samples.select(2, sample).unsqueeze(2), x.size(2 + d) - kernel[d], sizes[d]);
    Val along = (starts.unsqueeze(3) + c.b.arange(kernel[d])).flatten(2);
    while (along.rank() <= positions.rank()) along = along.unsqueeze(2);
    positions = positions.unsqueeze(-1) * x.size(2 + d) + along;
  }
  Val windows = x.flatten(2).op("gather", 2, positions.flatten(2)).view(positions.shape());
  Vals results = windows.ops(format("max_pool{}d_with_indices", count), kernel);
  Shape shape = withLast(c.self().shape, sizes);
  return {results[0].view(shape), positions.flatten(2).op("gather", 2, results[1].flatten(2)).view(shape)};
}

template <int count>
Vals maxUnpool(Call& c) {
  Val x = c.input();
  pooledSizes(x, count);  // Checks the rank.
  Shape shape = withLast(x.shape(), outputSizes(c, count));
  Val zeros = c.b.full(shape, 0, x.dtype()).flatten(-count);
  return zeros.op("scatter.src", -1, c["indices"].flatten(-count), x.flatten(-count)).view(shape);
}

#define PTEC_WINDOW "(Tensor self, int[] kernel_size, int[] stride=[], int[] padding=0, "
#define PTEC_MAX PTEC_WINDOW "int[] dilation=1, bool ceil_mode=False)"
#define PTEC_AVERAGE PTEC_WINDOW "bool ceil_mode=False, bool count_include_pad=True"

constexpr OpDef kPools[] = {
    {.schema = "aten::max_pool1d" PTEC_MAX " -> Tensor", .traits = RoundsOnce, .decompose = maxPool<1>},
    {.schema = "aten::max_pool2d" PTEC_MAX " -> Tensor",
     .traits = Late | RoundsOnce,
     .infer = inferMaxPool,
     .decompose = lowerMaxPool},
    {.schema = "aten::max_pool3d" PTEC_MAX " -> Tensor", .traits = RoundsOnce, .decompose = maxPool<3>},
    {.schema = "aten::max_pool1d_with_indices" PTEC_MAX " -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = maxPool<1>},
    {.schema = "aten::max_pool2d_with_indices", .decompose = maxPool<2>},
    {.schema = "aten::max_pool3d_with_indices" PTEC_MAX " -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = maxPool<3>},
    {.schema = "aten::avg_pool1d" PTEC_AVERAGE ") -> Tensor", .traits = RoundsOnce, .decompose = averagePool<1>},
    {.schema = "aten::avg_pool2d", .decompose = averagePool<2>},
    {.schema = "aten::avg_pool3d" PTEC_AVERAGE ", int? divisor_override=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = averagePool<3>},

    {.schema = "aten::adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor",
     .traits = RoundsOnce,
     .decompose = adaptiveAveragePool<1>},
    {.schema = "aten::adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor",
     .traits = RoundsOnce,
     .decompose = adaptiveAveragePool<2>},
    {.schema = "aten::adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor",
     .traits = RoundsOnce,
     .decompose = adaptiveAveragePool<3>},
    {.schema = "aten::_adaptive_avg_pool2d", .decompose = adaptiveAveragePool<2>},
    {.schema = "aten::_adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor",
     .traits = RoundsOnce,
     .decompose = adaptiveAveragePool<3>},
    {.schema = "aten::adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)",
     .decompose = adaptiveMaxPool<1>},
    {.schema = "aten::adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)",
     .decompose = adaptiveMaxPool<2>},
    {.schema = "aten::adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)",
     .decompose = adaptiveMaxPool<3>},
    {.schema =
         "aten::fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor random_samples) "
         "-> (Tensor, Tensor)",
     .decompose = fractionalMaxPool<2>},
    {.schema =
         "aten::fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor random_samples) "
         "-> (Tensor, Tensor)",
     .decompose = fractionalMaxPool<3>},

    {.schema = "aten::max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor",
     .decompose = maxUnpool<2>},
    {.schema = "aten::max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) "
               "-> Tensor",
     .decompose = maxUnpool<3>},
};

}  // namespace

std::span<const OpDef> poolOps() { return kPools; }

}  // namespace ptec
