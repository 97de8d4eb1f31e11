// XNNPACK keeps one running float32 sum for a mean, which is a percent off over two million like numbers. So a long
// mean is written as a mean of short ones.
#include "backends/xnnpack/target/convolution.h"
#include "ptec/ops/infer.h"

namespace ptec::xnn {
namespace {

/// A mean of up to this many numbers stays whole.
constexpr int64_t kShortMean = 256;
/// Each stage of a longer one averages runs of numbers: short ones where there is a choice, and never longer than this.
constexpr int64_t kShortRun = 64, kLongestRun = 4096;

/// The order that puts the two averaged dims in the middle.
Order imageOrder(const Node& node) {
  DimSet reduced = reducedDims(node.args());
  Dims kept, spatial;
  for (int d = 0; d < 4; ++d) (reduced[d] ? spatial : kept).push_back(d);
  return {kept[0], spatial[0], spatial[1], kept[1]};
}

bool isShort(const Shape& image) { return (image[1] * image[2]).upperBound() <= kShortMean; }
bool hasFixedPixels(const Shape& image) { return (image[1] * image[2] * image[3]).isConstant(); }

/// The largest factor of `count` that is a short run. Failing that, its smallest factor that is a run at all, or
/// itself.
int64_t firstRunOf(int64_t count) {
  for (int64_t run = kShortRun; run > 1; --run) {
    if (count % run == 0) return run;
  }
  for (int64_t run = kShortRun + 1; run <= kLongestRun; ++run) {
    if (count % run == 0) return run;
  }
  return count;
}

/// Factors of `count`, which are short runs unless it has a large prime factor.
std::vector<int64_t> runsOf(int64_t count) {
  std::vector<int64_t> runs;
  while (count > 1) {
    runs.push_back(firstRunOf(count));
    count /= runs.back();
  }
  return runs;
}

/// Whether it is the mean of each row's squares, as in an RMS norm. A norm would otherwise cut a transformer's layer in
/// three, so this one is written as a fully connected layer. No terms cancel in it.
bool averagesSquares(const Node& node) {
  constexpr int64_t kLongestRow = 8192;
  const Node* product = node.is("aten::mean.dim") ? node.input()->from("aten::mul.Tensor") : nullptr;
  if (!product || product->input(0) != product->input(1)) return false;
  const Type& type = node.input()->type;
  DimSet reduced = reducedDims(node.args());
  if (type.rank() < 2 || !node.args().flag("keepdim") || reduced.count() != 1 || !reduced[type.rank() - 1])
    return false;
  return type.size(-1).isConstant() && type.size(-1).fixed() <= kLongestRow;
}

void meanOfSquares(const Node& node, Lowering& l) {
  Order order = l.orderForLinear(node.input());
  int64_t count = node.input()->type.size(-1).fixed();
  Val shares = l.folder().full({1, count}, 1.0 / static_cast<double>(count), DType::F32);
  LayerTensors tensors{.input = l.get(node.input(), order),
                       .filter = l.blob.addFilter(shares.value()->constant, {.settings = "mean"}),
                       .bias = kNoId};
  l.set(node.result(), addLinear(node, tensors, order, l), order);
}

/// XNNPACK gives NaN for rsqrt(0), which a norm's epsilon rules out.
Refusal refusesInverseRoot(const Node& node) {
  const Node* sum = node.input()->from("aten::add.Tensor");
  const Node* mean = sum && sum->args().number("alpha") == 1 ? sum->input(0)->producer : nullptr;
  const Value* epsilon = mean && averagesSquares(*mean) ? sum->input(1) : nullptr;
  bool isInNorm = epsilon && epsilon->constant && epsilon->constant->number() >= std::numeric_limits<float>::min();
  return unless(isInNorm, "XNNPACK's inverse square root matches PyTorch's only in an RMS norm");
}

void inverseRoot(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  Shape dims = inOrder(node.result()->type.shape, order);
  l.set(node.result(), l.blob.addUnary(Operation::ReciprocalSquareRoot, l.get(node.input()), dims), order);
}

Refusal refusesMean(const Node& node) {
  if (averagesSquares(node)) return "";
  Args a = node.args();
  bool averagesImages = a.self().rank() == 4 && reducedDims(a).count() == 2;
  bool canShapeResult = a.flag("keepdim") || isReshapeTarget(node.result()->type.shape);
  if (!averagesImages || !canShapeResult) return "XNNPACK averages only over two of four dims";
  Shape image = inOrder(a.self().shape, imageOrder(node));
  if (isShort(image)) return "";
  int64_t longest = hasFixedPixels(image) ? std::ranges::max(runsOf((image[1] * image[2]).fixed()))
                                          : std::max(image[1].upperBound(), image[2].upperBound());
  return unless(longest <= kLongestRun && isReshapeTarget(node.result()->type.shape),
                "XNNPACK's sum of so many numbers would drift");
}

/// Averages over the two dims before the last.
Id addPool(Id x, Lowering& l) {
  Shape dims = l.blob.dimsOf(x);
  dims[dims.size() - 3] = 1;
  dims[dims.size() - 2] = 1;
  return l.blob.addUnary(Operation::GlobalAveragePool, x, dims, kKeepDims);
}

Id averageByRuns(Id x, const Shape& image, Lowering& l) {
  int64_t rest = (image[1] * image[2]).fixed();
  for (int64_t run : runsOf(rest)) {
    rest /= run;
    x = addPool(l.blob.addReshape(x, {image[0] * rest, run, 1, image[3]}), l);
  }
  return x;
}

Id averageRowsThenColumns(Id x, const Shape& image, Lowering& l) {
  // A reshape cannot add a dim where several sizes vary, but broadcasting can.
  Id one = l.addConstant(l.folder().full(Shape(5, 1), 1, DType::F32));
  Id lifted = l.blob.addBinary(Operation::Multiply, x, one, {1, image[0], image[1], image[2], image[3]});
  Id rows = addPool(l.blob.addTranspose(lifted, {1, 2, 0, 3, 4}), l);
  Id means = addPool(l.blob.addTranspose(rows, {0, 2, 1, 3, 4}), l);
  return l.blob.addReshape(means, {image[0], 1, 1, image[3]});
}

Id averageImages(Id x, const Shape& image, Lowering& l) {
  if (isShort(image)) return addPool(x, l);
  return hasFixedPixels(image) ? averageByRuns(x, image, l) : averageRowsThenColumns(x, image, l);
}

void mean(const Node& node, Lowering& l) {
  if (averagesSquares(node)) return meanOfSquares(node, l);
  Order order = imageOrder(node);
  Shape image = inOrder(node.input()->type.shape, order);
  Id means = averageImages(l.get(node.input(), order), image, l);
  if (node.args().flag("keepdim")) {
    l.set(node.result(), means, order);
  } else {
    l.set(node.result(), l.blob.addReshape(means, node.result()->type.shape), plainOrder(2));
  }
}

constexpr Row kMeanRows[] = {{"aten::mean.dim", refusesMean, mean}, {"aten::rsqrt", refusesInverseRoot, inverseRoot}};

}  // namespace

std::span<const Row> meanRows() { return kMeanRows; }

}  // namespace ptec::xnn
