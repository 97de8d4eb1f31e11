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

void pool(const Node& node, Lowering& l) {
  ModelWriter& m = l.model;
  PoolWindow window(node.args(), 2);
  bool isMax = node.is("aten::max_pool2d");
  Shape before = toShape(window.padding);
  Shape after = overhang(node, window);
  Id x = isMax ? l.getAsHeld(node.input(), nhwc()) : l.get(node.input(), nhwc());
  // NNAPI never counts its own padding, so padding that should count is added first.
  if (countsPadding(node)) {
    Dims border{0, window.padding[0], window.padding[1], 0};
    Shape dims = m.dimsOf(x);
    for (int d = 0; d < 2; ++d) {
      dims[d + 1] += 2 * before[d];
      after[d] = after[d] - std::exchange(before[d], 0);
    }
    x = m.add("PAD"_op, {x, m.pairs(border, border)}, dims);
  }
  l.setResult(node, nhwc(), isMax ? "MAX_POOL_2D"_op : "AVERAGE_POOL_2D"_op,
              {x, m.integer(before[1]), m.integer(after[1]), m.integer(before[0]), m.integer(after[0]),
               m.integer(window.stride[1]), m.integer(window.stride[0]), m.integer(window.kernel[1]),
               m.integer(window.kernel[0]), m.activation()},
              m.gridOf(x));
}

bool averagesPlanes(const Node& node) {
  return node.input()->type.rank() == 4 && reducedDims(node.args()) == DimSet(0b1100);
}

Need meanNeeds(const Node& node) { return averagesPlanes(node) ? 1 : "MEAN"_op.level; }

void mean(const Node& node, Lowering& l) {
  ModelWriter& m = l.model;
  DimSet reduced = reducedDims(node.args());
  Order order = averagesPlanes(node) ? nhwc() : l.orderOf(node.input());
  Order resultOrder = order;
  Id x = l.get(node.input(), order);
  Shape input = m.dimsOf(x);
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
    Id zero = m.integer(0);
    Id one = m.integer(1);
    means =
        m.add("AVERAGE_POOL_2D"_op,
              {x, zero, zero, zero, zero, one, one, m.integer(input[2]), m.integer(input[1]), m.activation()}, dims);
  } else {
    means = m.add("MEAN"_op, {x, m.integers(axes), m.integer(1)}, dims);
  }
  l.setReshaped(node.result(), means, resultOrder);
}

Need resizeNeeds(const Node& node) {
  constexpr int kHalfPixels = 4;
  const Type& input = node.input()->type;
  if (input.rank() != 4) return kNotImages;
  for (int d = 0; d < 2 && node.args().has("scale_factors"); ++d) {
    double size =
        static_cast<double>(input.size(2 + d).fixed()) * node.args().arg("scale_factors").as<std::vector<double>>()[d];
    if (size != static_cast<double>(node.result()->type.size(2 + d).fixed())) return "the factor gives no whole size";
  }
  return node.args().has("align_corners") ? kHalfPixels : "RESIZE_NEAREST_NEIGHBOR"_op.level;
}

void resize(const Node& node, Lowering& l) {
  ModelWriter& m = l.model;
  const Type& result = node.result()->type;
  std::vector<Id> inputs{l.get(node.input(), nhwc()), m.integer(result.size(3)), m.integer(result.size(2)),
                         m.flag(false)};
  if (!node.args().has("align_corners")) return l.setResult(node, nhwc(), "RESIZE_NEAREST_NEIGHBOR"_op, inputs);
  bool alignsCorners = node.args().flag("align_corners");
  inputs.insert(inputs.end(), {m.flag(alignsCorners), m.flag(!alignsCorners)});
  l.setResult(node, nhwc(), "RESIZE_BILINEAR"_op, inputs);
}

Need softmaxNeeds(const Node& node) {
  return node.input()->type.rank() % 2 == 0 && node.args().dim() == 1 ? 1 : kAndroid10;
}

void softmax(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  if (l.level < kAndroid10) order = order.size() == 4 ? nhwc() : plainOrder(2);
  std::vector<Id> inputs{l.get(node.input(), order), l.model.number(1)};
  if (l.level >= kAndroid10) inputs.push_back(l.model.integer(placeOf(node.args().dim(), order)));
  l.setResult(node, order, node.is("aten::_softmax") ? "SOFTMAX"_op : "LOG_SOFTMAX"_op, inputs);
}

void product(const Node& node, Lowering& l) {
  ModelWriter& m = l.model;
  const Type& result = node.result()->type;
  std::vector<Id> operands, flags;
  for (const Value* value : {node.input(0), node.input(1)}) {
    // Either form of an operand will do, so take the one that keeps its innermost dim.
    Order order = plainOrder(value->type.rank());
    bool isTransposed = l.orderOf(value).back() == order.size() - 2;
    if (isTransposed) std::swap(order.end()[-1], order.end()[-2]);
    Shape dims = inOrder(value->type.shape, order);
    Shape whole = result.shape;
    dims.insert(dims.begin(), whole.size() - dims.size(), 1);
    std::copy(dims.end() - 2, dims.end(), whole.end() - 2);
    Id id = m.reshape(l.get(value, order), dims);
    // NNAPI does not broadcast the batch.
    operands.push_back(dims == whole ? id : m.add("TILE"_op, {id, m.integers(repeatsOf(dims, whole))}, whole));
    flags.push_back(m.flag(isTransposed));
  }
  l.setResult(node, plainOrder(result.rank()), "BATCH_MATMUL"_op, {operands[0], operands[1], flags[0], flags[1]});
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
