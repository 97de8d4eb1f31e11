// Pooling and resizing, where each result reads a patch of a plane.
#include "compiler/codegen/rules.h"

namespace ptec::codegen {
namespace {

/// The cost of one patch: high enough that it is never computed twice.
constexpr int kPatchWork = 100;

/// Dim 0 is the plane's rows, and 1 its columns.
size_t planeDim(const Index& index, int dim) { return index.size() - 2 + dim; }

/// A formula of the node's first result, which reads its input many times.
Formulas overPatches(const Node& node, Fuser& fuser, std::function<Text(Body&, Formula&, const Index&)> element) {
  Formula* x = fuser[node.input()];
  fuser.store(*x);
  return {fuser.derive(
      node.result()->type, {x}, kPatchWork,
      [x, element = std::move(element)](Body& body, const Index& index) { return element(body, *x, index); })};
}

/// Padding counts as `outside`.
Text foldWindow(Body& body, Formula& x, const Index& index, const PoolWindow& window, Fold kind,
                std::string_view outside) {
  return body.fold(kind, x.type.dtype, window.kernel.product(), [&](const Sym& tap) {
    Index source = index;
    Index taps = indexAt(tap, toShape(window.kernel));
    Text inside[2];
    for (int d = 0; d < 2; ++d) {
      Sym& position = source[planeDim(index, d)];
      position = position * window.stride[d] + taps[d] * window.dilation[d] - window.padding[d];
      inside[d] = isInside(position, x.type.size(d - 2));
      position = clamped(position, x.type.size(d - 2));
    }
    return format("({} && {} ? {} : {})", inside[0], inside[1], body.read(x, source), outside);
  });
}

Formulas maxPool(const Node& node, Fuser& fuser) {
  return overPatches(node, fuser, [window = PoolWindow(node.args(), 2)](Body& body, Formula& x, const Index& index) {
    return foldWindow(body, x, index, window, Fold::Maximum, "-ENDLESS");
  });
}

Formulas averagePool(const Node& node, Fuser& fuser) {
  return overPatches(node, fuser, [args = node.args()](Body& body, Formula& x, const Index& index) {
    PoolWindow window(args, 2);
    Sym count = 1;
    for (int d = 0; d < 2; ++d) {
      Sym begin = index[planeDim(index, d)] * window.stride[d] - window.padding[d];
      Sym end = begin + window.kernel[d];
      Sym size = x.type.size(d - 2);
      count *=
          args.flag("count_include_pad") ? min(end, size + window.padding[d]) - begin : min(end, size) - max(begin, 0);
    }
    if (args.has("divisor_override")) count = args.sym("divisor_override");
    return body.let(x.type.dtype, format("{} / {}", foldWindow(body, x, index, window, Fold::Sum, "0"), spell(count)));
  });
}

Formulas adaptivePool(const Node& node, Fuser& fuser) {
  return overPatches(node, fuser, [&result = node.result()->type](Body& body, Formula& x, const Index& index) {
    Index first = index;
    Shape counts;
    for (int d = 0; d < 2; ++d) {
      Sym size = x.type.size(d - 2);
      Sym parts = result.size(d - 2);
      Sym part = index[planeDim(index, d)];
      Sym begin = part * size / parts;
      first[planeDim(index, d)] = begin;
      counts.push_back(body.letPosition(spell(ceilDiv((part + 1) * size, parts) - begin), {1, size.upperBound()}));
    }
    Text total = body.fold(Fold::Sum, result.dtype, product(counts), [&](const Sym& tap) {
      Index source = first;
      Index taps = indexAt(tap, counts);
      for (int d = 0; d < 2; ++d) source[planeDim(index, d)] += taps[d];
      return body.read(x, source);
    });
    return body.let(result.dtype, format("{} / {}", total, spell(product(counts))));
  });
}

/// How far apart, in the input, two neighbours of the result are.
Text stepOf(Body& body, const Node& node, int dim) {
  Args args = node.args();
  DType dtype = node.result()->type.dtype;
  Sym from = args.self().size(dim - 2);
  Sym to = node.result()->type.size(dim - 2);
  if (args.has("align_corners") && args.flag("align_corners")) {
    from = from - 1;
    to = max(to - 1, 1);
  } else if (args.has("scale_factors") && from != to) {
    return literal(1 / args.arg("scale_factors").as<std::vector<double>>()[dim], dtype);
  }
  return body.let(dtype, format("{} / {}", literal(from, dtype), literal(to, dtype)));
}

Sym positionBelow(Body& body, const Text& coordinate, const Sym& size) {
  return body.letPosition(format("least<int>((int)({}), {})", coordinate, spell(size - 1)), {0, size.upperBound() - 1});
}

Formulas resizeToNearest(const Node& node, Fuser& fuser) {
  return overPatches(node, fuser, [&node](Body& body, Formula& x, Index index) {
    for (int d = 0; d < 2; ++d) {
      Sym& position = index[planeDim(index, d)];
      position = positionBelow(body, format("{} * {}", spell(position), stepOf(body, node, d)), x.type.size(d - 2));
    }
    return body.read(x, index);
  });
}

/// Interpolates along the plane's dims from `dim` on.
Text interpolate(Body& body, const Node& node, Formula& x, Index index, int dim) {
  if (dim == 2) return body.read(x, index);
  DType dtype = x.type.dtype;
  Sym size = x.type.size(dim - 2);
  Sym& position = index[planeDim(index, dim)];
  if (size == node.result()->type.size(dim - 2)) return interpolate(body, node, x, index, dim + 1);
  std::string_view pattern =
      node.args().flag("align_corners") ? "$0 * $1" : "greatest<$T>(($0 + ($T)0.5) * $1 - ($T)0.5, 0)";
  Text coordinate = body.let(dtype, fillIn(pattern, std::array{spell(position), stepOf(body, node, dim)}, dtype));
  position = positionBelow(body, coordinate, size);
  Text share = body.let(dtype, format("{} - {}", coordinate, spell(position)));
  Text before = interpolate(body, node, x, index, dim + 1);
  position = min(position + 1, size - 1);
  Text after = interpolate(body, node, x, index, dim + 1);
  return body.let(dtype, format("(1 - {0}) * {1} + {0} * {2}", share, before, after));
}

Formulas resizeLinearly(const Node& node, Fuser& fuser) {
  return overPatches(node, fuser, [&node](Body& body, Formula& x, const Index& index) {
    return interpolate(body, node, x, index, 0);
  });
}

Refusal refusesPoolIndices(const Node& node) {
  return node.result(1)->uses > 0 ? "the positions of its maxima are used" : refusesIntegers(node);
}

/// Adaptive pooling multiplies a side of the input by a side of the result, and the product must fit in 32 bits.
Refusal refusesLargePlanes(const Node& node) {
  auto fits = [&](int dim) {
    return (node.input()->type.size(dim) * (node.result()->type.size(dim) + 1)).upperBound() < INT32_MAX / 2;
  };
  return unless(fits(-1) && fits(-2), "its planes are too large");
}

constexpr Rule kWindowRules[] = {
    {"aten::max_pool2d", maxPool, refusesIntegers},
    {"aten::max_pool2d_with_indices", maxPool, refusesPoolIndices},
    {"aten::avg_pool2d", averagePool, refusesIntegers},
    {"aten::_adaptive_avg_pool2d", adaptivePool, refusesLargePlanes},
    {"aten::upsample_nearest2d.vec", resizeToNearest, refusesIntegers},
    {"aten::upsample_bilinear2d.vec", resizeLinearly},
};

}  // namespace

std::span<const Rule> windowRules() { return kWindowRules; }

}  // namespace ptec::codegen
