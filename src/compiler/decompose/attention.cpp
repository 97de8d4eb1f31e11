// Attention. Every form of it becomes `ptec::attention`, which a backend may take whole.
#include "compiler/decompose/families.h"
#include "support/math.h"

namespace ptec {
namespace {

/// Repeats each head of grouped keys or values until there are `heads`.
Val repeatHeads(Val x, const Sym& heads) {
  if (x.size(-3) == heads || x.size(-3) == 1) return x;
  Shape shape = x.unsqueeze(-3).shape();
  shape[shape.size() - 3] = heads / x.size(-3);
  return x.unsqueeze(-3).expand(shape).flatten(-4, -3);
}

/// Splits the dim of the heads into `groups` and the heads of each, unless there is only one group. A mask may lack
/// that dim, or broadcast along it.
Val inGroups(Val x, int64_t groups) {
  if (groups == 1 || x.rank() < 3) return x;
  if (x.size(-3) == 1) return x.unsqueeze(-3);
  Shape shape = x.unsqueeze(-3).shape();
  shape.end()[-3] = x.size(-3) / groups;
  shape.end()[-4] = groups;
  return x.view(shape);
}

Val softmaxOverKeys(Val scores) { return scores.op("_softmax", -1, /*half_to_float=*/false); }

/// Softmax over `scores` plus a mask. As in PyTorch, a row that is masked throughout gives zeros rather than NaN.
/// All of that is worked out on the mask alone, which layers share and which is often constant.
Val attendMasked(Val scores, Val mask, Val values, int64_t groups) {
  bool isBoolean = mask.dtype() == DType::Bool;
  Val visible = isBoolean ? mask : mask.ne(-math::kInfinity);
  Val seesAnyKey = visible.op("any.dim", -1, /*keepdim=*/true);
  Val zero = scores.builder().full({}, 0, scores.dtype());
  Val bias = isBoolean ? where(visible | ~seesAnyKey, zero, -math::kInfinity) : where(seesAnyKey, mask, zero);
  Val attended = softmaxOverKeys(scores + inGroups(bias.to(scores.dtype()), groups)).op("matmul", values);
  return attended * inGroups(seesAnyKey.to(scores.dtype()), groups);
}

/// Grouped keys or values before the model repeated each of their heads, as transformers does; or else `x`.
Val beforeRepeats(Val x) {
  // Those of a 16-bit model have been widened since.
  if (const Node* cast = x.value()->from("aten::_to_copy")) {
    Val single = beforeRepeats(x.builder()[cast->input()]);
    return single.value() == cast->input() ? x : single.to(x.dtype());
  }
  const Node* view = x.value()->from("aten::view_copy");
  const Node* expand = view ? view->input()->from("aten::expand_copy") : nullptr;
  if (!expand || x.rank() < 3 || expand->input()->type.rank() != x.rank() + 1) return x;
  Shape single = expand->result()->type.shape;
  Shape merged = single;
  single.end()[-3] = 1;
  merged.end()[-4] *= merged.end()[-3];
  merged.erase(merged.end() - 3);
  bool repeatsHeads = single == expand->input()->type.shape && merged == x.shape();
  return repeatsHeads ? x.builder()[expand->input()].squeeze(-3) : x;
}

/// Whether each group of heads can get a dim of its own, along which its keys and values are broadcast.
bool hasPlainGroups(Val query, Val key, Val value) {
  if (key.rank() != query.rank() || value.rank() != query.rank()) return false;
  const Sym &heads = query.size(-3), &groups = key.size(-3);
  return heads.isConstant() && groups.isConstant() && groups == value.size(-3) && groups.fixed() > 1 &&
         heads.fixed() > groups.fixed() && heads.fixed() % groups.fixed() == 0;
}

/// Two products and a softmax.
Val attend(const Call& c, Val key, Val value, int64_t groups) {
  Val query = c["query"], mask = c["attn_mask"];
  Val scores = inGroups(query, groups).op("matmul", key.transpose(-2, -1));
  if (c.flag("is_causal")) {
    Val positions = c.has("query_positions") ? c["query_positions"] : c.b.arange(query.size(-2));
    Val past = positions.unsqueeze(1) >= c.b.arange(key.size(-2));
    scores = scores + where(past, c.b.full({}, 0, scores.dtype()), -math::kInfinity);
    if (mask) mask = mask.dtype() == DType::Bool ? mask & past : where(past, mask, -math::kInfinity);
  }
  return mask ? attendMasked(scores, mask, value, groups) : softmaxOverKeys(scores).op("matmul", value);
}

Vals lowerAttention(Call& c) {
  Val query = c["query"], key = c["key"], value = c["value"];
  if (!c.flag("enable_gqa")) return attend(c, key, value, /*groups=*/1);
  if (!hasPlainGroups(query, key, value))
    return attend(c, repeatHeads(key, query.size(-3)), repeatHeads(value, query.size(-3)), /*groups=*/1);
  return attend(c, key.unsqueeze(-3), value.unsqueeze(-3), key.size(-3).fixed()).flatten(-4, -3);
}

Val scaledAttention(Call& c) {
  supportOnly(c.number("dropout_p") == 0, "attention with dropout is for training; call model.eval() before exporting");
  // The query is scaled outside, so that the factor folds into the projection before it, whoever runs the attention.
  Val query = c["query"];
  Val scale = c.has("scale") ? c["scale"] : c.b.full({}, query.size(-1), DType::F64).op("rsqrt");
  bool isGrouped = c.has("enable_gqa") && c.flag("enable_gqa");
  Val key = c["key"], value = c["value"];
  if (query.rank() >= 3 && key.rank() >= 3 && value.rank() >= 3 && key.size(-3) == query.size(-3) &&
      value.size(-3) == query.size(-3)) {
    key = beforeRepeats(key);
    value = beforeRepeats(value);
    isGrouped |= key.size(-3) != query.size(-3) || value.size(-3) != query.size(-3);
  }
  return (query * scale).op("ptec::attention", key, value, c["attn_mask"], c.flag("is_causal"), isGrouped);
}

Vals safeSoftmax(Call& c) {
  Val x = c.input().to(c.dtypeOr(c.self().dtype));
  return where(x.ne(-math::kInfinity).op("any.dim", c.dim(), true), x.op("_softmax", c.dim(), false), 0);
}

constexpr OpDef kAttention[] = {
    // `scaled_dot_product_attention` with a scale of 1 and no dropout. A causal query sees the keys up to its position,
    // which by default is that of its row.
    {.schema = "ptec::attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, bool is_causal=False, "
               "bool enable_gqa=False, Tensor? query_positions=None) -> Tensor",
     .traits = Late | OffersParts | RoundsOnce,
     .decompose = lowerAttention},
    {.schema = "aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
               "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return scaledAttention(c); }},
    {.schema = "aten::_scaled_dot_product_flash_attention_for_cpu(Tensor query, Tensor key, Tensor value, float "
               "dropout_p=0.0, bool is_causal=False, *, Tensor? attn_mask=None, float? scale=None) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return {scaledAttention(c), Val()}; }},
    {.schema = "aten::_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", .decompose = safeSoftmax},
};

}  // namespace

std::span<const OpDef> attentionOps() { return kAttention; }

}  // namespace ptec
