// Products over named or listed dims, which all end as matrix products, and distances between rows.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// A tensor with one character naming each dim. The dims of an ellipsis get the codes from 1 up, last dim first.
struct Labelled {
  Sym size(char label) const { return x.size(static_cast<int64_t>(labels.find(label))); }
  Shape sizes(std::string_view wanted) const {
    Shape shape;
    for (char label : wanted) shape.push_back(has(label) ? size(label) : 1);
    return shape;
  }
  bool has(char label) const { return labels.find(label) != std::string::npos; }

  /// With its dims in the order of `wanted`, and a dim of size 1 for each label that it lacks.
  Val arranged(std::string_view wanted) const {
    Dims order;
    for (char label : wanted) {
      if (has(label)) order.push_back(static_cast<int64_t>(labels.find(label)));
    }
    return x.permute(order).view(sizes(wanted));
  }

  Val x;
  std::string labels;
};

std::string labelsWhere(std::string labels, FunctionRef<bool(char)> holds) {
  std::erase_if(labels, [&](char label) { return !holds(label); });
  return labels;
}

/// Replaces "..." by `count` labels.
std::string spelledOut(std::string term, int64_t count) {
  size_t at = term.find("...");
  if (at == std::string::npos) return term;
  term.erase(at, 3);
  for (int64_t label = 1; label <= count; ++label) term.insert(at, 1, static_cast<char>(label));
  return term;
}

/// Takes the diagonal of repeated labels, and drops the dims of size 1, which broadcast.
Labelled labelOperand(Val x, std::string labels) {
  check(std::ssize(labels) == x.rank(), "the equation does not give one letter to each dim of {}", x.type());
  for (size_t i = 0; i < labels.size();) {
    size_t twin = labels.find(labels[i], i + 1);
    if (twin == std::string::npos) {
      ++i;
      continue;
    }
    x = x.op("diagonal", 0, i, twin);
    labels.push_back(labels[i]);
    labels.erase(twin, 1).erase(i, 1);
  }
  Labelled whole{x, labels};
  labels = labelsWhere(labels, [&](char label) { return whole.size(label) != 1; });
  return {x.view(whole.sizes(labels)), labels};
}

Labelled sumUnneeded(const Labelled& a, std::string_view needed) {
  Dims dims;
  std::string kept;
  for (int d = 0; d < a.x.rank(); ++d) {
    if (needed.find(a.labels[d]) == std::string::npos) {
      dims.push_back(d);
    } else {
      kept.push_back(a.labels[d]);
    }
  }
  return {dims.empty() ? a.x : a.x.sum(dims), kept};
}

/// Multiplies, and sums over the shared labels that are not `needed` afterwards.
Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  a = sumUnneeded(a, needed + b.labels);
  b = sumUnneeded(b, needed + a.labels);
  auto isNeeded = [&](char label) { return needed.find(label) != std::string::npos; };
  std::string batch = labelsWhere(a.labels, [&](char label) { return b.has(label) && isNeeded(label); });
  std::string inner = labelsWhere(a.labels, [&](char label) { return !isNeeded(label); });
  std::string rows = labelsWhere(a.labels, [&](char label) { return !b.has(label); });
  std::string columns = labelsWhere(b.labels, [&](char label) { return !a.has(label); });
  std::string labels = batch + rows + columns;
  if (inner.empty()) return {a.arranged(labels) * b.arranged(labels), labels};

  auto matrices = [&](const Labelled& operand, const std::string& down, const std::string& across) {
    Shape shape{product(operand.sizes(down)), product(operand.sizes(across))};
    if (!batch.empty()) shape.insert(shape.begin(), product(operand.sizes(batch)));
    return operand.arranged(batch + down + across).view(shape);
  };
  Shape shape;
  for (char label : labels) shape.push_back((a.has(label) ? a : b).size(label));
  DType dtype = promote(a.x.dtype(), b.x.dtype());
  Val left = matrices(a, rows, inner).to(dtype);
  Val right = matrices(b, inner, columns).to(dtype);
  return {left.op("matmul", right).view(shape), labels};
}

Val contractAll(const std::vector<Labelled>& operands, const std::string& output) {
  Labelled result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = contract(result, operands[i], needed);
  }
  return sumUnneeded(result, output).arranged(output);
}

Vals einsum(Call& c) {
  std::string equation = labelsWhere(std::string(c.string("equation")), [](char letter) { return letter != ' '; });
  size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow);
  std::string rest = terms + ',';
  std::string output = "...";
  std::vector<Labelled> operands;
  int64_t ellipsisRank = 0;
  check(std::ranges::count(rest, ',') == std::ssize(c.operands("tensors")),
        "the equation needs one term for each tensor");
  for (Val x : c.tensors("tensors")) {
    std::string term = rest.substr(0, rest.find(','));
    rest.erase(0, term.size() + 1);
    int64_t unnamed = x.rank() - std::ssize(spelledOut(term, 0));
    ellipsisRank = std::max(ellipsisRank, unnamed);
    operands.push_back(labelOperand(x, spelledOut(term, unnamed)));
  }
  // Without an arrow, the result has the letters that appear once, in alphabetical order.
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(terms, letter) == 1) output += letter;
  }
  if (arrow != std::string::npos) output = equation.substr(arrow + 2);
  return contractAll(operands, spelledOut(output, ellipsisRank));
}

Vals tensordot(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  Dims left = c.integers("dims_self");
  Dims right = c.integers("dims_other");
  check(left.size() == right.size(), "tensordot needs as many dims of each tensor");
  std::string first = spelledOut("...", a.rank());
  std::string second;
  for (int d = 0; d < b.rank(); ++d) second += static_cast<char>('a' + d);
  if (a.rank() > 0 && b.rank() > 0) {
    for (int i = 0; i < left.size(); ++i) second[wrapDim(right[i], b.rank())] = first[wrapDim(left[i], a.rank())];
  }
  std::string both = first + second;
  std::string output = labelsWhere(both, [&](char label) { return std::ranges::count(both, label) == 1; });
  return contractAll({labelOperand(a, first), labelOperand(b, second)}, output).to(a.dtype());
}

Vals inner(Call& c) {
  if (c.self().rank() == 0 || c.type("other").rank() == 0) return c.input() * c["other"];
  return c.input().op("tensordot", c["other"], -1, -1);
}

Vals kronecker(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  Shape left, right, shape;
  for (int d = -std::max(a.rank(), b.rank()); d < 0; ++d) {
    Sym outer = -d > a.rank() ? 1 : a.size(d);
    Sym block = -d > b.rank() ? 1 : b.size(d);
    left.insert(left.end(), {outer, 1});
    right.insert(right.end(), {1, block});
    shape.push_back(outer * block);
  }
  return (a.view(left) * b.view(right)).view(shape);
}

Vals cross(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  int64_t dim = c.has("dim") ? c.dim() : std::ranges::find(a.shape(), Sym(3)) - a.shape().begin();
  sameSize(a.size(dim), 3, "the sizes of a cross product's vectors");
  sameSize(b.size(dim), 3, "the sizes of a cross product's vectors");
  Shape shape = broadcast(a.shape(), b.shape());
  return a.expand(shape).op("ptec::cross", b.expand(shape), dim);
}

Vals crossByRolling(Call& c) {
  auto next = [&](Val x) { return x.op("roll", -1, c.dim()); };
  return next(c.input() * next(c["other"]) - next(c.input()) * c["other"]);
}

Vals chainProduct(Call& c) {
  Vals factors = c.tensors(c.op().params[0].name);
  check(!factors.empty(), "there is nothing to multiply");
  Val result = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) result = result.op("matmul", factors[i]);
  return result;
}

/// The kernel works on differences, so it is exact where `compute_mode` would let products cancel.
Vals distances(Call& c) {
  Val a = c.input();
  Val b = c["x2"];
  if (a.numel() != 0 && b.numel() != 0) return keepWith(c, {a, b, c.arg("p"), Arg()});
  return c.b.full(c.op().infer(c)[0].shape, 0, a.dtype());
}

Vals pairDistances(Call& c) {
  if (c.self().numel() != 0) return c.keep();
  return c.b.full(c.op().infer(c)[0].shape, 0, c.self().dtype);
}

constexpr OpDef kContractions[] = {
    {.schema = "aten::einsum(str equation, Tensor(a)[] tensors, *, int[]? path=None) -> Tensor(a)",
     .traits = RoundsOnce,
     .decompose = einsum},
    {.schema = "aten::tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
     .traits = RoundsOnce,
     .decompose = tensordot},
    {.schema = "aten::inner(Tensor self, Tensor other) -> Tensor", .decompose = inner},
    {.schema = "aten::outer(Tensor self, Tensor vec2) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().unsqueeze(1) * c["vec2"]; }},
    {.schema = "aten::ger(Tensor self, Tensor vec2) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().unsqueeze(1) * c["vec2"]; }},
    {.schema = "aten::kron(Tensor self, Tensor other) -> Tensor", .decompose = kronecker},
    {.schema = "aten::linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return (c.input() * c["y"]).op("sum.dim_IntList", c.arg("dim")); }},
    {.schema = "ptec::cross", .decompose = crossByRolling},
    {.schema = "aten::cross(Tensor self, Tensor other, int? dim=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = cross},
    {.schema = "aten::linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = cross},
    {.schema = "aten::linalg_multi_dot(Tensor[] tensors) -> Tensor", .decompose = chainProduct},
    {.schema = "aten::chain_matmul(Tensor[] matrices) -> Tensor", .decompose = chainProduct},
    {.schema = "aten::_cdist_forward", .decompose = distances},
    {.schema = "aten::_pdist_forward", .decompose = pairDistances},
};

}  // namespace

std::span<const OpDef> contractionOps() { return kContractions; }

}  // namespace ptec
