#pragma once

#include "ptec/ops/op.h"

namespace ptec {

/// An operator's arguments, read by their names in its schema.
class Args {
 public:
  Args(const Op& op, std::span<const Arg> args) : op_(&op), args_(args) {}

  const Op& op() const { return *op_; }
  std::span<const Arg> all() const { return args_; }
  const Arg& arg(std::string_view name) const;

  /// False if the argument is None, or if the operator has no such parameter.
  bool has(std::string_view name) const;
  const Type& type(std::string_view name) const { return arg(name).as<Operand*>()->type; }
  /// The type of the first argument, whether that is called `self` or `input`.
  const Type& self() const { return args_[0].as<Operand*>()->type; }
  const Operands& operands(std::string_view name) const { return arg(name).as<Operands>(); }

  const Sym& sym(std::string_view name) const { return arg(name).as<Sym>(); }
  const Shape& syms(std::string_view name) const { return arg(name).as<Shape>(); }
  /// These two refuse integers that vary.
  int64_t integer(std::string_view name) const { return sym(name).fixed(); }
  Dims integers(std::string_view name) const { return fixedDims(syms(name)); }
  /// An argument that names a dim of the first argument, made non-negative.
  int dim(std::string_view name = "dim") const { return wrapDim(integer(name), self().rank()); }

  bool flag(std::string_view name) const { return arg(name).as<bool>(); }
  double number(std::string_view name) const { return arg(name).number(); }
  std::string_view string(std::string_view name) const { return arg(name).as<std::string>(); }
  /// The `dtype` argument, or `otherwise` if there is none.
  DType dtypeOr(DType otherwise) const { return has("dtype") ? dtypeFromCode(integer("dtype")) : otherwise; }

 private:
  const Op* op_;
  std::span<const Arg> args_;
};

}  // namespace ptec
