// Operators: the table row that defines one, and the table.
#pragma once

#include <deque>
#include <unordered_map>

#include "ptec/ops/arg.h"

namespace ptec {

class Args;
class Call;
class Kernel;
class Scanner;
struct Vals;

/// Facts that passes ask about, so that none of them keeps a list of operator names.
enum Trait : uint16_t {
  /// Elementwise, with broadcasting. The builder casts its operands to one dtype.
  Pointwise = 1 << 0,
  /// A pointwise operator that computes in its operands' dtype and returns bool.
  Predicate = 1 << 1,
  /// Moves or fills elements with no arithmetic, so 16-bit floats need no widening.
  Moves = 1 << 2,
  /// A composite that PyTorch computes in float32 when its operands are 16-bit floats, rounding once.
  RoundsOnce = 1 << 3,
  /// Stays whole until the backends have seen it, and is decomposed only if none takes it.
  Late = 1 << 4,
  /// The out variant has no `dtype` parameter: the out tensor carries it.
  DtypeFromOut = 1 << 5,
  /// A program that uses it needs ptec's runtime. The "stock" runtime, which is ExecuTorch as its makers release it,
  /// has no kernel for it, or none for something that its decomposition may need.
  NotStock = 1 << 6,
  /// Must run, in order, even if nothing reads its results.
  Effect = 1 << 7,
  /// Gives new values on each run, so it is neither folded nor merged.
  Random = 1 << 8,
  /// Keeps the bytes of `self` and changes only the shape.
  Reshapes = 1 << 9,
  /// Depends on how `self` lies in memory, which only contiguous tensors leave beyond doubt.
  ReadsStrides = 1 << 10,
  /// A view that PyTorch turns into a copy when the strides or the dtype leave no choice, such as `reshape`.
  MayCopy = 1 << 11,
  /// A `Late` operator whose parts are offered to the backends too, if none takes it whole.
  OffersParts = 1 << 12,
  /// Its kernel is ptec's own, and its decomposition is the "stock form": the same call in the stock runtime's kernels.
  /// It stays whole in the graph. A file holds the stock form, which ptec's runtime replaces with the kernel at load.
  HasStockForm = 1 << 13,
  /// Takes or gives a tensor of a complex dtype, which every other operator refuses.
  KnowsComplex = 1 << 15,
};

using InferFn = Types (*)(const Args&);
using KernelFn = void (*)(Kernel&);
using DecomposeFn = Vals (*)(Call&);

struct OpDef {
  /// PyTorch's schema. Parameters that cannot matter here (device, layout and so on) may be left out of
  /// a composite. If a kernel has that name, the row only adds `decompose` and `traits`, and the name is enough.
  std::string_view schema;
  /// The out variant that a .pte calls, without "aten::".
  std::string_view out = {};
  uint32_t traits = 0;
  /// Checks the arguments and gives the results' types. The builder, the verifier and the runtime share it.
  InferFn infer = nullptr;
  /// Gets checked arguments and outputs of the right size.
  KernelFn kernel = nullptr;
  DecomposeFn decompose = nullptr;
};

struct Param {
  enum class Kind : uint8_t { Tensor, Tensors, Int, Ints, Float, Floats, Bool, Scalar, String, DType };

  bool takesTensors() const { return kind == Kind::Tensor || kind == Kind::Tensors; }

  std::string_view name;
  Kind kind = Kind::Tensor;
  bool optional = false;
  /// `Tensor?[]`
  bool optionalItems = false;
  /// `Tensor(a)`: the results may share its memory.
  bool aliased = false;
  /// The 2 of `int[2]`, to which a single value is repeated.
  int length = 0;
  std::optional<Arg> fallback;
};

/// A row with its schema parsed.
struct Op : OpDef {
  explicit Op(const OpDef& row);

  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool isView() const { return !params.empty() && params[0].aliased; }
  /// The position of the parameter `name`, or -1.
  int find(std::string_view name) const;
  /// "aten::add.out"
  std::string outName() const;
  /// Fills in the defaults after `args`, and brings each argument to its parameter's kind.
  void complete(std::vector<Arg>& args) const;

  /// "aten::add.Tensor"
  std::string_view name;
  std::vector<Param> params;
  /// `-> Tensor[]`
  bool returnsList = false;
  /// How many tensors it returns otherwise.
  int resultCount = 0;
};

/// Reads a literal of `param`'s kind. `symbol` and `tensor` resolve names.
Arg parseArg(Scanner& in, const Param& param, FunctionRef<Sym(std::string_view)> symbol,
             FunctionRef<Operand*(std::string_view)> tensor);

class OpTable {
 public:
  OpTable() = default;
  OpTable(const OpTable&) = delete;
  OpTable(OpTable&&) noexcept = default;

  /// The rows' strings must outlive the table.
  void add(std::span<const OpDef> rows);

  const Op* find(std::string_view name) const;
  /// The operator whose out variant is `outName`.
  const Op* findKernel(const std::string& outName) const;
  const Op& operator[](std::string_view name) const;
  const std::deque<Op>& all() const { return ops_; }

 private:
  std::deque<Op> ops_;
  std::unordered_map<std::string_view, Op*> byName_;
  std::unordered_map<std::string, const Op*> byOutName_;
};

/// Adds every operator that has a kernel.
void addKernels(OpTable& table);
/// Those operators alone, which is all that the runtime needs.
const OpTable& kernelOps();

}  // namespace ptec
