// Computes long attention in a loop over blocks of queries.
//
// Memory is planned for the largest sizes that a model allows, and the mask and the scores have an element for each
// pair of a query and a key. In blocks they grow only with the number of keys.
#include "compiler/passes/row_runs.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// Enough that packing the keys and values again for each block costs little.
constexpr int64_t kQueriesInBlock = 256;
/// Up to these numbers of pairs, attention is quicker in one piece. Without a mask, a delegate plans nothing for them.
constexpr int64_t kMostMaskedPairs = 2048 * 2048, kMostUnmaskedPairs = 8192 * 8192;

bool hasManyRows(const Type& type) { return type.rank() >= 2 && type.size(-2) != 1; }

/// Computes some rows of a mask inside a loop, from the vectors that the whole mask is made of.
class MaskRows {
 public:
  MaskRows(Builder& outer, const RowRun& run) : outer_(outer), body_(run.body), positions_(run.positions) {}

  Val of(Value* mask) {
    if (!hasManyRows(mask->type)) return body_(outer_[mask]);
    if (auto found = known_.find(mask); found != known_.end()) return found->second;
    Val rows;
    if (mask->producer && mask->type.size(-1) != 1 && depth_ < kLongestChain) {
      ++depth_;
      rows = repeatOnRows(*mask->producer);
      --depth_;
    }
    if (!rows) rows = body_(outer_[mask]).op("index_select", -2, positions_);
    return known_[mask] = rows;
  }

 private:
  /// A mask that takes more calls than this is worth computing once, for all the layers.
  static constexpr int kLongestChain = 32;

  /// Null unless each row of the node's result needs only the same row of its inputs.
  Val repeatOnRows(const Node& node) {
    Builder& b = positions_.builder();
    const Type& whole = node.result()->type;
    Shape shape = whole.shape;
    shape[shape.size() - 2] = positions_.size(0);
    if (node.is("aten::full") && node.arguments[1].isNumber()) return b.full(shape, node.arguments[1], whole.dtype);
    if (node.is("aten::expand_copy")) return of(node.input()).expand(shape);
    if (node.op->has(Reshapes) && keepsMatrices(node)) return of(node.input()).view(shape);
    if (node.is("aten::slice_copy.Tensor") && node.input()->type == whole) return of(node.input());
    if (node.is("aten::tril") || node.is("aten::triu")) return rowsOfTriangle(node);
    if (!keepsRows(node)) return {};
    std::vector<Arg> args = node.arguments;
    for (Arg& arg : args) arg.forEachOperand([&](Operand*& operand) { operand = of(asValue(operand)).value(); });
    return b.append(*node.op, std::move(args))[0];
  }

  Val rowsOfTriangle(const Node& triangle) {
    Val rows = of(triangle.input());
    Val diagonals = positions_.builder().arange(rows.size(-1)) - positions_.unsqueeze(1);
    Sym last = triangle.args().sym("diagonal");
    return where(triangle.is("aten::tril") ? diagonals <= last : diagonals >= last, rows,
                 positions_.builder().full({}, 0, rows.dtype()));
  }

  static bool keepsMatrices(const Node& reshape) {
    const Type& before = reshape.input()->type;
    const Type& after = reshape.result()->type;
    return before.rank() >= 2 && before.size(-2) == after.size(-2) && before.size(-1) == after.size(-1);
  }

  static bool keepsRows(const Node& node) {
    if (node.results.size() != 1 || node.hasEffects() || node.op->has(Random)) return false;
    if (node.is("aten::slice_copy.Tensor")) return node.args().dim() != node.input()->type.rank() - 2;
    return node.op->has(Pointwise) || node.is("aten::_to_copy") || node.is("aten::clone");
  }

  Builder& outer_;
  LoopBody& body_;
  Val positions_;
  std::unordered_map<const Value*, Val> known_;
  int depth_ = 0;
};

bool needsBlocks(const Node& attention) {
  int64_t queries = attention.input("query")->type.size(-2).upperBound();
  int64_t keys = attention.input("key")->type.size(-2).upperBound();
  if (attention.input("query_positions")) return false;
  if (queries <= 4 * kQueriesInBlock || queries == Range::kUnbounded || keys == Range::kUnbounded) return false;
  const Value* mask = attention.input("attn_mask");
  bool masksPairs = attention.args().flag("is_causal") || (mask && hasManyRows(mask->type));
  return keys > (masksPairs ? kMostMaskedPairs : kMostUnmaskedPairs) / queries;
}

Vals loopOverQueries(const Node& node, Builder& b) {
  if (!needsBlocks(node)) return {};
  const Type& result = node.result()->type;
  bool isCausal = node.args().flag("is_causal");
  bool isGrouped = node.args().flag("enable_gqa");
  return fillInRuns(result, result.rank() - 2, b.full({1}, result.size(-2), DType::I64), [&](RowRun& run) {
    run.endAt(run.start + kQueriesInBlock, kQueriesInBlock);
    Val query = run.body(b[node.input("query")]).op("index_select", -2, run.positions);
    Val key = run.body(b[node.input("key")]);
    Val value = run.body(b[node.input("value")]);
    Val mask = node.input("attn_mask") ? MaskRows(b, run).of(node.input("attn_mask")) : Val();
    return query.op("ptec::attention", key, value, mask, isCausal, isGrouped, isCausal ? run.positions : Val());
  });
}

constexpr Rule kBlockAttention[] = {{"block-attention", "ptec::attention", loopOverQueries}};

}  // namespace

void blockAttention(Method& method) { rewrite(*method.graph, kBlockAttention); }

}  // namespace ptec
