// Pools, resizing, reductions and matrix products: the layers that have no weights.
#include "backends/nnapi/target/lowering.h"

namespace ptec::nnapi {
namespace {

constexpr const char* kNotImages = "NNAPI takes batches of 2-D images";

bool countsPadding(const Node& node) {
  return node.args().has("count_include_pad") && node.args().flag("count_include_pad") &&
         PoolWindow(node.args(), 2).padding != Dims{0, 0};
}

Need poolNeeds(const Node& node) {
  if (node.input()->type.rank() != 4) return kNotImages;
  if (node.args().has("divisor_override")) return "NNAPI has no divisor_override";
  return {unless(PoolWindow(node.args(), 2).dilation == Dims{1, 1}, "NNAPI's pools have no dilation"),
          countsPadding(node) ? "PAD"_op.level : 1};
}

void pool(const Node& node, Lowering& lowering) {
  ModelWriter& model = lowering.model;
  PoolWindow window(node.args(), 2);
  bool isMax = node.is("aten::max_pool2d");
  Shape before = toShape(window.padding);
  Shape after = overhang(node, window);
  Id x = isMax ? lowering.getAsHeld(node.input(), nhwc()) : lowering.get(node.input(), nhwc());
  // NNAPI never counts its own padding, so padding that should count is added first.
  if (countsPadding(node)) {
    Dims border{0, window.padding[0], window.padding[1], 0};
    Shape dims = model.dimsOf(x);
    for (int d = 0; d < 2; ++d) {
      dims[d + 1] += 2 * before[d];
      after[d] = after[d] - before[d];
      before[d] = 0;
    }
    x = model.add("PAD"_op, {x, model.pairs(border, border)}, dims);
  }
  lowering.setResult(node, nhwc(), isMax ? "MAX_POOL_2D"_op : "AVERAGE_POOL_2D"_op,
                     {x, model.integer(before[1]), model.integer(after[1]), model.integer(before[0]),
                      model.integer(after[0]), model.integer(window.stride[1]), model.integer(window.stride[0]),
                      model.integer(window.kernel[1]), model.integer(window.kernel[0]), model.activation()},
                     model.gridOf(x));
}

bool averagesPlanes(const Node& node) {
  return node.input()->type.rank() == 4 && reducedDims(node.args()) == DimSet(0b1100);
}

Need meanNeeds(const Node& node) { return averagesPlanes(node) ? 1 : "MEAN"_op.level; }

void mean(const Node& node, Lowering& lowering) {
  ModelWriter& model = lowering.model;
  DimSet reduced = reducedDims(node.args());
  Order order = averagesPlanes(node) ? nhwc() : lowering.orderOf(node.input());
  Order resultOrder = order;
  Id x = lowering.get(node.input(), order);
  Shape input = model.dimsOf(x);
  Shape dims = input;
  Shape axes;
  for (int dim = order.size(); dim-- > 0;) {
    if (!reduced[dim]) continue;
    axes.emplace_back(placeOf(dim, order));
    dims[placeOf(dim, order)] = 1;
    if (!node.args().flag("keepdim")) resultOrder = without(dim, resultOrder);
  }
  Id means = 0;
  if (averagesPlanes(node)) {
    Id zero = model.integer(0);
    Id one = model.integer(1);
    means = model.add(
        "AVERAGE_POOL_2D"_op,
        {x, zero, zero, zero, zero, one, one, model.integer(input[2]), model.integer(input[1]), model.activation()},
        dims);
  } else {
    means = model.add("MEAN"_op, {x, model.integers(axes), model.integer(1)}, dims);
  }
  lowering.setReshaped(node.result(), means, resultOrder);
}

Need resizeNeeds(const Node& node) {
  constexpr int kHalfPixels = 4;
  const Type& input = node.input()->type;
  if (input.rank() != 4) return kNotImages;
  if (node.args().has("scale_factors")) {
    const auto& factors = node.args().arg("scale_factors").as<std::vector<double>>();
    for (int d = 0; d < 2; ++d) {
      double size = static_cast<double>(input.size(2 + d).fixed()) * factors[d];
      if (size != static_cast<double>(node.result()->type.size(2 + d).fixed())) return "the factor gives no whole size";
    }
  }
  return node.args().has("align_corners") ? kHalfPixels : "RESIZE_NEAREST_NEIGHBOR"_op.level;
}

void resize(const Node& node, Lowering& lowering) {
  ModelWriter& model = lowering.model;
  const Type& result = node.result()->type;
  std::vector<Id> inputs{lowering.get(node.input(), nhwc()), model.integer(result.size(3)),
                         model.integer(result.size(2))};
  inputs.push_back(model.flag(false));  // Not NCHW.
  if (!node.args().has("align_corners")) return lowering.setResult(node, nhwc(), "RESIZE_NEAREST_NEIGHBOR"_op, inputs);
  bool alignsCorners = node.args().flag("align_corners");
  inputs.insert(inputs.end(), {model.flag(alignsCorners), model.flag(!alignsCorners)});
  lowering.setResult(node, nhwc(), "RESIZE_BILINEAR"_op, inputs);
}

Need softmaxNeeds(const Node& node) {
  return node.input()->type.rank() % 2 == 0 && node.args().dim() == 1 ? 1 : kAndroid10;
}

void softmax(const Node& node, Lowering& lowering) {
  Order order = lowering.orderOf(node.input());
  if (lowering.level < kAndroid10) order = order.size() == 4 ? nhwc() : plainOrder(2);
  std::vector<Id> inputs{lowering.get(node.input(), order), lowering.model.number(1)};
  if (lowering.level >= kAndroid10) inputs.push_back(lowering.model.integer(placeOf(node.args().dim(), order)));
  lowering.setResult(node, order, node.is("aten::_softmax") ? "SOFTMAX"_op : "LOG_SOFTMAX"_op, inputs);
}

void product(const Node& node, Lowering& lowering) {
  ModelWriter& model = lowering.model;
  const Type& result = node.result()->type;
  std::vector<Id> operands, flags;
  for (const Value* value : {node.input(0), node.input(1)}) {
    // Either form of an operand will do, so take the one that keeps its innermost dim.
    Order order = plainOrder(value->type.rank());
    bool isTransposed = lowering.orderOf(value).back() == order.size() - 2;
    if (isTransposed) std::swap(order.end()[-1], order.end()[-2]);
    Shape dims = inOrder(value->type.shape, order);
    Shape whole = result.shape;
    dims.insert(dims.begin(), whole.size() - dims.size(), 1);
    std::copy(dims.end() - 2, dims.end(), whole.end() - 2);
    Id id = model.reshape(lowering.get(value, order), dims);
    // NNAPI does not broadcast the batch.
    operands.push_back(dims == whole ? id : model.add("TILE"_op, {id, model.integers(repeatsOf(dims, whole))}, whole));
    flags.push_back(model.flag(isTransposed));
  }
  lowering.setResult(node, plainOrder(result.rank()), "BATCH_MATMUL"_op,
                     {operands[0], operands[1], flags[0], flags[1]});
}

constexpr Row kLayerRows[] = {
    {"aten::max_pool2d", poolNeeds, pool},
    {"aten::avg_pool2d", poolNeeds, pool},
    {"aten::mean.dim", meanNeeds, mean},
    {"aten::upsample_nearest2d.vec", resizeNeeds, resize},
    {"aten::upsample_bilinear2d.vec", resizeNeeds, resize},
    {"aten::_softmax", softmaxNeeds, softmax},
    {"aten::_log_softmax", from<"LOG_SOFTMAX"_op.level>, softmax},
    {"ptec::matmul", from<"BATCH_MATMUL"_op.level>, product},
};

}  // namespace

std::span<const Row> layerRows() { return kLayerRows; }

}  // namespace ptec::nnapi
