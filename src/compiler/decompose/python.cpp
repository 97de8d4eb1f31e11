// Python's own numbers in an exported graph: `.item()`, arithmetic on the results, and assertions.
// Floats and bools that vary are rank-0 tensors here.
#include "compiler/decompose/families.h"

namespace ptec {
namespace {

struct PythonFunction {
  std::string_view name, op;
  /// The dtype to which the operands, or the result, are cast.
  std::optional<DType> operands = {};
  std::optional<DType> result = {};
};

constexpr PythonFunction kFunctions[] = {
    {"add", "add.Tensor"},
    {"sub", "sub.Tensor"},
    {"mul", "mul.Tensor"},
    {"truediv", "div.Tensor", DType::F64},
    {"floordiv", "floor_divide"},
    {"mod", "remainder.Tensor"},
    {"pow", "pow.Tensor_Tensor"},
    {"neg", "neg"},
    {"pos", "alias"},
    {"abs", "abs"},
    {"sym_min", "minimum"},
    {"sym_max", "maximum"},
    {"eq", "eq.Tensor"},
    {"ne", "ne.Tensor"},
    {"lt", "lt.Tensor"},
    {"le", "le.Tensor"},
    {"gt", "gt.Tensor"},
    {"ge", "ge.Tensor"},
    {"and_", "bitwise_and.Tensor"},
    {"or_", "bitwise_or.Tensor"},
    {"xor", "bitwise_xor.Tensor"},
    {"sym_not", "logical_not"},
    {"sym_ite", "where.self"},
    {"sym_float", "alias", DType::F64},
    {"sym_int", "trunc", {}, DType::I64},
    {"trunc", "trunc", {}, DType::I64},
    {"floor", "floor", {}, DType::I64},
    {"ceil", "ceil", {}, DType::I64},
    {"round", "round", {}, DType::I64},
    {"sqrt", "sqrt", DType::F64},
    {"sym_sqrt", "sqrt", DType::F64},
    {"_sym_sqrt", "sqrt", DType::F64},
    {"_sym_log2", "log2", DType::F64},
};

Vals python(Call& c) {
  const auto* function = std::ranges::find(kFunctions, c.string("function"), &PythonFunction::name);
  supportOnly(function != std::end(kFunctions), "the Python function `{}` on run-time numbers is not supported",
              c.string("function"));
  std::vector<Arg> args;
  for (std::string_view name : {"a", "b", "c"}) {
    if (c.has(name)) args.push_back(c[name].to(function->operands.value_or(c[name].dtype())));
  }
  Val result = c.b.call(function->op, std::move(args))[0];
  return c.b.item(result.to(function->result.value_or(result.dtype())));
}

Vals item(Call& c) { return c.b.item(c.input()); }
Vals nothing(Call&) { return {}; }

Vals assertion(Call& c) {
  c.b.assertTrue(c.input(), c.has("assert_msg") ? c.string("assert_msg") : "assert");
  return {};
}

Vals constrainRange(Call& c) {
  if (c.has("min")) c.b.assertTrue(c.input() >= c.arg("min"), format("a size is at least {}", c.sym("min")));
  if (c.has("max")) c.b.assertTrue(c.input() <= c.arg("max"), format("a size is at most {}", c.sym("max")));
  return {};
}

constexpr OpDef kPython[] = {
    {.schema = "ptec::python(str function, Tensor a, Tensor? b=None, Tensor? c=None) -> Tensor", .decompose = python},
    {.schema = "aten::item(Tensor self) -> Tensor", .decompose = item},
    {.schema = "aten::_local_scalar_dense(Tensor self) -> Tensor", .decompose = item},
    {.schema = "aten::_assert_scalar(Scalar self, str assert_msg) -> ()", .traits = Effect, .decompose = assertion},
    {.schema = "aten::_assert_async(Tensor self) -> ()", .traits = Effect, .decompose = assertion},
    {.schema = "aten::_assert_async.msg(Tensor self, str assert_msg) -> ()", .traits = Effect, .decompose = assertion},
    {.schema = "aten::sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()",
     .traits = Effect,
     .decompose = constrainRange},
    {.schema = "aten::sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()",
     .traits = Effect,
     .decompose = constrainRange},
    // Conversion compares every tensor with its recorded type anyway.
    {.schema = "aten::_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, ScalarType? "
               "dtype=None) -> ()",
     .decompose = nothing},
};

}  // namespace

std::span<const OpDef> pythonOps() { return kPython; }

}  // namespace ptec
