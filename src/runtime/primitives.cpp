// Operators on numbers follow Python: integers stay integers, and division rounds down.
#include <cmath>
#include <functional>

#include "runtime/action.h"
#include "support/checked.h"

namespace ptec {
namespace {

/// A primitive's arguments, with its result among them.
struct Operation {
  const Arg& number(size_t position) const { return values.number(args[position]); }
  Variable& tensor(size_t position) const { return values.tensor(args[position]); }

  ValueTable& values;
  std::vector<int> args;
};

int64_t integerOf(const Arg& number) { return number.is<bool>() ? number.as<bool>() : number.as<Sym>().fixed(); }

template <auto onIntegers, auto onFloats = onIntegers>
Arg arithmetic(const Operation& call) {
  const Arg& a = call.number(0);
  const Arg& b = call.number(1);
  if (a.is<double>() || b.is<double>()) return onFloats(a.number(), b.number());
  return onIntegers(integerOf(a), integerOf(b));
}

template <class T>
T divisor(T value) {
  require(value != 0, Code::Execution, "a size is divided by zero");
  return value;
}

constexpr auto kAdd = arithmetic<checkedAdd<int64_t>, std::plus{}>;
constexpr auto kMultiply = arithmetic<checkedMul<int64_t>, std::multiplies{}>;
constexpr auto kSubtract = arithmetic<[](int64_t a, int64_t b) { return Sym(a) - b; }, std::minus{}>;
constexpr auto kFloorDivide = arithmetic<[](int64_t a, int64_t b) { return floorDiv(a, divisor(b)); },
                                         [](double a, double b) { return std::floor(a / divisor(b)); }>;
constexpr auto kModulo = arithmetic<[](int64_t a, int64_t b) { return floorMod(a, divisor(b)); },
                                    [](double a, double b) { return a - b * std::floor(a / divisor(b)); }>;
constexpr auto kMaximum = arithmetic<[](auto a, auto b) { return std::max(a, b); }>;
constexpr auto kMinimum = arithmetic<[](auto a, auto b) { return std::min(a, b); }>;

template <auto round>
Arg toInteger(const Operation& call) {
  if (!call.number(0).is<double>()) return integerOf(call.number(0));
  double whole = round(call.number(0).number());
  require(std::abs(whole) < 0x1p63, Code::Execution, "{} does not fit in an integer", whole);
  return static_cast<int64_t>(whole);
}

constexpr auto kTruncate = toInteger<[](double x) { return std::trunc(x); }>;
constexpr auto kCeiling = toInteger<[](double x) { return std::ceil(x); }>;
constexpr auto kRound = toInteger<[](double x) { return std::nearbyint(x); }>;

Arg negate(const Operation& call) {
  return call.number(0).is<double>() ? Arg(-call.number(0).number()) : Arg(-Sym(integerOf(call.number(0))));
}

Arg item(const Operation& call) {
  call.tensor(0).requireReadable();
  const Tensor& tensor = call.tensor(0).tensor;
  require(tensor.numel() == 1, Code::Execution, "a tensor of shape {} cannot become one number", tensor.sizes);
  auto read = [&]<class T>(T value) {
    convertElements(tensor.dtype, tensor.data, 1, dtypeOf<T>(), &value, 1);
    return Arg(value);
  };
  if (isFloat(tensor.dtype)) return read(double{});
  if (tensor.dtype == DType::Bool) return read(bool{});
  return read(int64_t{});
}

void view(const Operation& call) {
  const Variable& source = call.tensor(0);
  Variable& result = call.tensor(2);
  const ListPlan* list = call.values.list(call.args[1]);
  require(list && !list->holdsTensors && source.type.dtype == result.type.dtype, Code::Format,
          "the file is damaged: a view has no sizes, or changes the dtype");
  Dims sizes;
  for (int index : list->items) sizes.push_back(integerOf(call.values.number(index)));
  int64_t count = source.tensor.numel();
  if (int64_t* rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = 1;
    *rest = count / std::max<int64_t>(sizes.product(), 1);
  }
  check(std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; }) && sizes.product() == count,
        "{} cannot be viewed as {}", source.tensor, sizes);
  result.pointAt(source);
  result.resize(sizes);
}

/// Appends a row to the stack that a loop is building.
void copyIndex(const Operation& call) {
  Variable& stack = call.tensor(0);
  const Tensor& row = call.tensor(1).tensor;
  int64_t index = integerOf(call.number(2));
  stack.requireWritable();
  call.tensor(1).requireReadable();
  require(index >= 0 && stack.type.dtype == row.dtype && call.args[0] != call.args[1], Code::Format,
          "the file is damaged: {} cannot be row {} of {}", row, index, stack.tensor);
  Dims sizes{checkedAdd<int64_t>(index, 1)};
  for (int64_t size : row.sizes) sizes.push_back(size);
  stack.resize(sizes);
  std::memmove(stack.tensor.at(index * row.numel()), row.data, row.bytes().size());
}

struct Primitive {
  std::string_view name;
  /// Counting the result.
  size_t argumentCount;
  /// Gives the last argument its value.
  Arg (*compute)(const Operation&);
  /// The same, for the tensor at `resultPosition`.
  void (*update)(const Operation&) = nullptr;
  size_t resultPosition = argumentCount - 1;
};

constexpr Primitive kPrimitives[] = {
    {"aten::_local_scalar_dense", 2, item},
    {"aten::sym_numel", 2, [](const Operation& call) { return Arg(call.tensor(0).tensor.numel()); }},
    {"aten::sym_size.int", 3,
     [](const Operation& call) { return Arg(call.tensor(0).tensor.size(integerOf(call.number(1)))); }},
    {"executorch_prim::add.Scalar", 3, kAdd},
    {"executorch_prim::sub.Scalar", 3, kSubtract},
    {"executorch_prim::mul.Scalar", 3, kMultiply},
    {"executorch_prim::floordiv.Scalar", 3, kFloorDivide},
    {"executorch_prim::floordiv.int", 3, kFloorDivide},
    {"executorch_prim::mod.Scalar", 3, kModulo},
    {"executorch_prim::mod.int", 3, kModulo},
    {"executorch_prim::truediv.Scalar", 3,
     [](const Operation& call) { return Arg(call.number(0).number() / divisor(call.number(1).number())); }},
    {"executorch_prim::sym_max.Scalar", 3, kMaximum},
    {"executorch_prim::sym_min.Scalar", 3, kMinimum},
    {"executorch_prim::eq.Scalar", 3, arithmetic<std::equal_to{}>},
    {"executorch_prim::gt.Scalar", 3, arithmetic<std::greater{}>},
    {"executorch_prim::lt.Scalar", 3, arithmetic<std::less{}>},
    {"executorch_prim::ge.Scalar", 3, arithmetic<std::greater_equal{}>},
    {"executorch_prim::le.Scalar", 3, arithmetic<std::less_equal{}>},
    {"executorch_prim::neg.Scalar", 2, negate},
    {"executorch_prim::ceil.Scalar", 2, kCeiling},
    {"executorch_prim::round.Scalar", 2, kRound},
    {"executorch_prim::trunc.Scalar", 2, kTruncate},
    {"executorch_prim::sym_int.Scalar", 2, kTruncate},
    {"executorch_prim::sym_float.Scalar", 2, [](const Operation& call) { return Arg(call.number(0).number()); }},
    {"executorch_prim::sym_not.Scalar", 2, [](const Operation& call) { return Arg(call.number(0).number() == 0); }},
    {"executorch_prim::sym_ite.Scalar", 4,
     [](const Operation& call) { return call.number(call.number(0).number() != 0 ? 1 : 2); }},
    {"executorch_prim::et_view.default", 3, nullptr, view},
    {"executorch_prim::et_copy_index.tensor", 3, nullptr, copyIndex, 0},
};

const Primitive* findPrimitive(std::string_view name) {
  const Primitive* found = std::ranges::find(kPrimitives, name, &Primitive::name);
  return found == std::end(kPrimitives) ? nullptr : found;
}

class PrimitiveCall final : public Action {
 public:
  PrimitiveCall(const Primitive& primitive, std::span<const int> args, ValueTable& values)
      : primitive_(primitive), operation_{values, {args.begin(), args.end()}} {
    require(args.size() == primitive.argumentCount, Code::Format, "the file is damaged: {} takes {} values, not {}",
            primitive.name, primitive.argumentCount, args.size());
    if (primitive.compute) result_ = &values.computedNumber(args.back());
    if (primitive.update == copyIndex) values.output(args[0]);
  }

  void run(KernelContext& /*context*/, Observer* /*observer*/) override {
    if (result_) {
      *result_ = primitive_.compute(operation_);
    } else {
      primitive_.update(operation_);
    }
  }

 private:
  const Primitive& primitive_;
  Operation operation_;
  Arg* result_ = nullptr;
};

}  // namespace

bool isPrimitive(std::string_view name) { return findPrimitive(name) != nullptr; }

size_t primitiveResultPosition(std::string_view name) { return findPrimitive(name)->resultPosition; }

ActionPtr makePrimitiveCall(std::string_view name, std::span<const int> args, ValueTable& values) {
  return std::make_unique<PrimitiveCall>(*findPrimitive(name), args, values);
}

}  // namespace ptec
