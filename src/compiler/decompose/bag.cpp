// Embedding bags, and embeddings with a largest norm.
#include "compiler/decompose/layers.h"
#include "ops/bag_modes.h"

namespace ptec {
namespace {

Vals embeddingBag(Call& c) {
  Sym padding = c.has("padding_idx") ? c.sym("padding_idx") : -1;
  // Only the public operator counts a negative index from the end; the others take it to mean none.
  if (c.has("padding_idx") && c.op().name == "aten::embedding_bag.padding_idx")
    padding = wrapIndex(padding, c.self().size(0));
  return wanted(c, c.input().op("ptec::embedding_bag", c["indices"], c["offsets"], c.arg("mode"),
                                c.arg("per_sample_weights"), c.arg("include_last_offset"), padding));
}

/// The bag that each index belongs to. An index that belongs to none gets the number `bags`.
Val bagOfEachIndex(const Call& c, const Sym& bags) {
  Val indices = c["indices"];
  Val offsets = c["offsets"].to(DType::I64);
  Sym count = indices.size(0);
  Val starts =
      c.b.full({count + 1}, 0, DType::I64).op("index_add", 0, offsets, c.b.full(offsets.shape(), 1, DType::I64));
  Val bag = starts.slice(0, 0, count).op("cumsum", 0) - 1;
  return c.sym("padding_idx") == -1 ? bag : where(indices.eq(c.sym("padding_idx")), bags, bag);
}

Vals poolRowsByBag(Call& c) {
  Sym bags = c.type("offsets").size(0) - (c.flag("include_last_offset") ? 1 : 0);
  Val rows = take(c.input(), 0, c["indices"].to(DType::I64));
  Val bag = bagOfEachIndex(c, bags);
  if (c.has("per_sample_weights")) rows = rows * c["per_sample_weights"].unsqueeze(1);
  auto zeros = [&](const Sym& width) { return c.b.full({bags + 1, width}, 0, rows.dtype()); };
  Val pooled = c.integer("mode") == BagMax
                   ? zeros(rows.size(1)).op("index_reduce", 0, bag, rows, "amax", /*include_self=*/false)
                   : zeros(rows.size(1)).op("index_add", 0, bag, rows);
  if (c.integer("mode") == BagMean) {
    pooled = pooled / zeros(1).op("index_add", 0, bag, c.b.full({rows.size(0), 1}, 1, rows.dtype())).op("clamp", 1);
  }
  return pooled.slice(0, 0, bags);
}

/// Shrinks the rows that are about to be read. PyTorch does this to the table itself, even outside training.
Vals limitNorms(Call& c) {
  constexpr double kEpsilon = 1e-7;
  Val table = c.input();
  Val indices = wrapIndices(c["indices"].flatten(), table.size(0));
  Val rows = take(table, 0, indices);
  Val norms = rows.op("linalg_vector_norm", c.arg("norm_type"), Dims{1}, /*keepdim=*/true);
  return table.op("index_put", Vals(indices),
                  where(norms > c["max_norm"], rows * (c["max_norm"] / (norms + kEpsilon)), rows));
}

#define PTEC_BAG                                                                                                   \
  "(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, " \
  "Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None) -> (Tensor, Tensor, "   \
  "Tensor, Tensor)"

constexpr OpDef kBags[] = {
    {.schema = "aten::embedding_renorm(Tensor self, Tensor indices, float max_norm, float norm_type) -> Tensor",
     .traits = RoundsOnce,
     .decompose = limitNorms},
    {.schema = "ptec::embedding_bag", .decompose = poolRowsByBag},
    {.schema = "aten::embedding_bag" PTEC_BAG, .traits = RoundsOnce, .decompose = embeddingBag},
    {.schema = "aten::embedding_bag.padding_idx" PTEC_BAG, .traits = RoundsOnce, .decompose = embeddingBag},
    {.schema = "aten::_embedding_bag" PTEC_BAG, .traits = RoundsOnce, .decompose = embeddingBag},
    {.schema = "aten::_embedding_bag_forward_only" PTEC_BAG, .traits = RoundsOnce, .decompose = embeddingBag},
};

}  // namespace

std::span<const OpDef> bagOps() { return kBags; }

}  // namespace ptec
