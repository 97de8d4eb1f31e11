// Distances and similarities.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

Vals cosineSimilarity(Call& c) {
  Shape shape = broadcast(c.self().shape, c.type("x2").shape);
  Dims dim{c.integer("dim")};
  auto direction = [&](Val x) {
    // Only the summed dim has to be broadcast before the norm is taken.
    Shape sizes = withLast(Shape(shape.size(), 1), x.shape());
    if (!shape.empty()) sizes[wrapDim(dim[0], std::ssize(shape))] = shape[wrapDim(dim[0], std::ssize(shape))];
    x = x.expand(sizes);
    return x / (x * x).sum(dim, /*keepdim=*/true).op("sqrt").op("clamp", c.arg("eps"));
  };
  Val first = direction(c["x1"]);
  return (first * direction(c["x2"])).sum(dim);
}

Vals pairwiseDistance(Call& c) {
  return (c["x1"] - c["x2"] + c["eps"]).op("linalg_vector_norm", c.arg("p"), Dims{-1}, c.flag("keepdim"));
}

constexpr OpDef kDistances[] = {
    {.schema = "aten::cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor",
     .traits = RoundsOnce,
     .decompose = cosineSimilarity},
    {.schema =
         "aten::pairwise_distance(Tensor x1, Tensor x2, float p=2.0, float eps=1e-06, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = pairwiseDistance},
    {.schema = "aten::dist(Tensor self, Tensor other, Scalar p=2) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return (c.input() - c["other"]).op("linalg_vector_norm", c.arg("p")); }},
    {.schema = "aten::cdist(Tensor x1, Tensor x2, float p=2.0, int? compute_mode=None) -> Tensor",
     .decompose = [](Call& c) { return c.forward("_cdist_forward"); }},
    {.schema = "aten::_euclidean_dist(Tensor x1, Tensor x2) -> Tensor",
     .decompose = [](Call& c) { return c.forward("cdist"); }},
    {.schema = "aten::pdist(Tensor self, float p=2.0) -> Tensor",
     .decompose = [](Call& c) { return c.forward("_pdist_forward"); }},
};

}  // namespace

std::span<const OpDef> distanceOps() { return kDistances; }

}  // namespace ptec
