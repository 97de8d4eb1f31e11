#include "compiler/export/pte/detours.h"

#include "ptec/ops/infer.h"

namespace ptec::pte_writer {
namespace {

/// Stock kernels add in one running float32 sum. On flat data its roundings do not cancel, and grow with its length.
constexpr int64_t kLongestSum = 64;
/// A sum of positive terms that only scales the result can be longer, as nothing is subtracted from it afterwards.
constexpr int64_t kLongestSoftmax = 1024;

void convert(InstructionBuilder& code, Index to, Index from) {
  code.call("aten::_to_copy.out", {from, code.flag(false), code.none(), to, to});
}

Index allocateFloat64(InstructionBuilder& code, const Value* like) {
  return code.allocate(like->type.with(DType::F64));
}

/// Calls a kernel that has one result with a float64 out tensor, and rounds that.
void callWithWideResult(InstructionBuilder& code, const Node& node, Indices args) {
  Index result = args.back();
  Index wide = allocateFloat64(code, node.result());
  // The last two arguments are the out tensor and the return value.
  args[args.size() - 2] = wide;
  args.back() = wide;
  code.call(node.op->outName(), std::move(args));
  convert(code, result, wide);
}

void addInFloat64(InstructionBuilder& code, const Node& node, Indices args) {
  // The stock `mean` adds in its result's dtype anyway, and logs a line on every call that names one.
  args[node.op->find("dtype")] = node.is("aten::mean.dim") ? code.none() : code.integer(Arg(DType::F64).as<Sym>());
  callWithWideResult(code, node, std::move(args));
}

/// For kernels without a `dtype` parameter.
void computeInFloat64(InstructionBuilder& code, const Node& node, Indices args) {
  Index wide = allocateFloat64(code, node.input());
  convert(code, wide, args[0]);
  args[0] = wide;
  callWithWideResult(code, node, std::move(args));
}

/// The stock layer norm subtracts the squared mean from the mean square, which leaves no variance if the mean is large.
void centreFirst(InstructionBuilder& code, const Node& node, Indices args) {
  const Type& type = node.input()->type;
  Shape dims;
  for (int64_t d = type.rank() - std::ssize(node.args().syms("normalized_shape")); d < type.rank(); ++d)
    dims.emplace_back(d);
  Index input = args[0];
  Index one = code.integer(1);
  Index roughMean = code.allocate(node.result(1)->type);
  Index centred = code.allocate(type);
  code.call("aten::mean.out", {input, code.integers(dims), code.flag(true), code.none(), roughMean, roughMean});
  code.call("aten::sub.out", {input, roughMean, one, centred, centred});
  args[0] = centred;
  if (node.result(1)->uses == 0) return code.call(node.op->outName(), std::move(args));

  size_t firstOut = node.arguments.size();
  Index mean = args[firstOut + 1];
  Index remainder = code.allocate(node.result(1)->type);
  args[firstOut + 1] = remainder;
  args.back() = code.add(ListValue{ListValue::Of::Tensors, {args[firstOut], remainder, args[firstOut + 2]}});
  code.call(node.op->outName(), std::move(args));
  code.call("aten::add.out", {roughMean, remainder, one, mean, mean});
}

/// The stock runtime's optimized products write nothing when they have no terms to add.
void zeroFirst(InstructionBuilder& code, const Node& node, Indices args) {
  Index result = args.back();
  code.call("aten::full.out", {code.integers(node.result()->type.shape), code.integer(0), result, result});
  code.call(node.op->outName(), std::move(args));
}

int64_t mostTerms(const Args& reduction) {
  DimSet reduced = reducedDims(reduction);
  Sym count = 1;
  for (int d = 0; d < reduction.self().rank(); ++d) {
    if (reduced[d]) count = count * reduction.self().size(d);
  }
  return count.upperBound();
}

using Route = void (*)(InstructionBuilder& code, const Node& node, Indices args);

/// Null if the stock kernel is accurate enough. Average pools and softmax over an outer dim never need a detour,
/// because PyTorch keeps one running sum there too.
Route detourFor(const Node& node) {
  if (node.is("aten::mm") || node.is("aten::bmm"))
    return mayEqual(node.input()->type.size(-1), 0) ? zeroFirst : nullptr;
  if (node.results.empty() || node.result(0)->type.dtype != DType::F32 || node.result(0)->type.numel() == 0)
    return nullptr;
  if (node.is("aten::native_layer_norm")) return centreFirst;
  Args call = node.args();
  if (node.is("aten::sum.dim_IntList") || node.is("aten::mean.dim") || node.is("aten::cumsum"))
    return mostTerms(call) > kLongestSum ? addInFloat64 : nullptr;
  if (node.is("aten::_softmax") && call.dim() == call.self().rank() - 1)
    return mostTerms(call) > kLongestSoftmax ? computeInFloat64 : nullptr;
  return nullptr;
}

bool mayBeNegative(const Value& indices) {
  if (!indices.constant || indices.type.dtype != DType::I64) return true;
  OwnedTensor known = indices.constant->load();
  return std::ranges::any_of(std::span(known.view().as<int64_t>(), known.view().numel()),
                             [](int64_t index) { return index < 0; });
}

/// Makes negative indices count from the end.
Index wrapped(InstructionBuilder& code, Index indices, const Sym& size) {
  Type type = code.tensor(indices).type;
  Index isNegative = code.allocate(type.with(DType::Bool));
  Index fromEnd = code.allocate(type);
  Index result = code.allocate(type);
  code.call("aten::lt.Scalar_out", {indices, code.integer(0), isNegative, isNegative});
  code.call("aten::add.Scalar_out", {indices, code.integer(size), code.integer(1), fromEnd, fromEnd});
  code.call("aten::where.self_out", {isNegative, fromEnd, indices, result, result});
  return result;
}

}  // namespace

void callKernel(InstructionBuilder& code, const Node& node, const Indices& args) {
  Route detour = detourFor(node);
  if (!detour) return code.call(node.op->outName(), args);
  code.callByDetour(node.op->outName(), args, [&] { detour(code, node, args); });
}

void putInPlace(InstructionBuilder& code, const Node& node, const Indices& args) {
  const std::string kernel = "aten::index_put_";
  Values indices = node.inputs("indices");
  int64_t dim = std::ranges::find_if(indices, std::identity()) - indices.begin();
  if (!mayBeNegative(*indices[dim])) return code.call(kernel, args);
  // The stock kernel refuses negative indices.
  code.callByDetour(kernel, args, [&] {
    ListValue list = code.list(args[1]);
    list.items[dim] = wrapped(code, list.items[dim], node.input()->type.size(dim));
    Indices stockArgs = args;
    stockArgs[1] = code.add(std::move(list));
    code.call(kernel, std::move(stockArgs));
  });
}

}  // namespace ptec::pte_writer
