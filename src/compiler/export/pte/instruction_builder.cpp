#include "compiler/export/pte/instruction_builder.h"

#include "compiler/ir/structure.h"
#include "support/checked.h"

namespace ptec::pte_writer {
namespace {

constexpr size_t kNeverUsed = SIZE_MAX;

void checkBounded(const Type& type) {
  for (const Sym& size : type.shape) {
    if (size.upperBound() != Range::kUnbounded) continue;
    fail(Code::Unsupported,
         "a tensor of type {} has a size with no maximum, so its memory cannot be planned; add --max-dim {}=N, or "
         "bound it with torch._check in the model",
         type, unboundedSymbolOf(size));
  }
}

}  // namespace

Index InstructionBuilder::add(ValueEntry value) {
  assembled_.values.push_back(std::move(value));
  return narrow<Index>(assembled_.values.size() - 1);
}

Index InstructionBuilder::none() {
  if (!none_) none_ = add({});
  return *none_;
}

Index InstructionBuilder::flag(bool value) {
  std::optional<Index>& known = flags_[value ? 1 : 0];
  if (!known) known = add(value);
  return *known;
}

Index InstructionBuilder::integers(const Shape& values) {
  ListValue list{ListValue::Of::Ints};
  for (const Sym& value : values) list.items.push_back(integer(value));
  return add(std::move(list));
}

Index InstructionBuilder::allocate(const Type& type) {
  checkBounded(type);
  assembled_.allocations.push_back({type.maxBytes(), kNeverUsed, 0});
  return add(TensorValue{type, assembled_.allocations.size() - 1});
}

Index InstructionBuilder::alias(Index base, const Type& type) {
  checkBounded(type);
  TensorValue view = tensor(base);
  view.type = type;
  view.isResized = false;
  // A buffer of state gets its first value under its own name.
  if (view.stateOffset) view.data = nullptr;
  // Bounds are worked out dim by dim, so a view's can exceed its base's, and the runtime checks them.
  if (view.allocation) {
    uint64_t& bytes = assembled_.allocations[*view.allocation].bytes;
    bytes = std::max(bytes, type.maxBytes());
  }
  return add(std::move(view));
}

bool InstructionBuilder::sharesBytes(Index a, Index b) const {
  const TensorValue& x = tensor(a);
  const TensorValue& y = tensor(b);
  return (x.allocation && x.allocation == y.allocation) || (x.stateOffset && x.stateOffset == y.stateOffset);
}

void InstructionBuilder::keepAlive(Index value) {
  if (const auto* list = std::get_if<ListValue>(&assembled_.values[value])) {
    for (Index item : list->items) keepAlive(item);
  } else if (const auto* used = std::get_if<TensorValue>(&assembled_.values[value]); used && used->allocation) {
    Allocation& allocation = assembled_.allocations[*used->allocation];
    allocation.first = std::min(allocation.first, position());
    allocation.last = position();
  }
}

void InstructionBuilder::append(Instruction::Kind kind, Index target, Indices args) {
  for (Index arg : args) keepAlive(arg);
  assembled_.instructions.push_back({kind, target, std::move(args), loc});
}

Index InstructionBuilder::operatorIndex(const std::string& op) {
  auto [found, isNew] = operators_.try_emplace(op, narrow<Index>(assembled_.operators.size()));
  if (isNew) assembled_.operators.push_back(op);
  return found->second;
}

void InstructionBuilder::call(const std::string& op, Indices args) {
  append(Instruction::Kind::Kernel, operatorIndex(op), std::move(args));
}

Detour& InstructionBuilder::addDetour(const Indices& args, FunctionRef<void()> build) {
  Detour detour{.first = std::ssize(assembled_.instructions), .args = {args.begin(), args.end()}};
  size_t earlierDetours = assembled_.detours.size();
  // The direct call has all its tensors in use at once.
  for (Index arg : args) keepAlive(arg);
  // The sizes that the detour computes are unknown to a runtime that skips it.
  conditionally(build);
  detour.end = std::ssize(assembled_.instructions);
  // Skipping this detour skips those inside it.
  assembled_.detours.resize(earlierDetours);
  return assembled_.detours.emplace_back(std::move(detour));
}

void InstructionBuilder::callByDetour(const std::string& op, const Indices& args, FunctionRef<void()> build) {
  Detour& detour = addDetour(args, build);
  detour.op = operatorIndex(op);
}

void InstructionBuilder::callByStockForm(const std::string& op, const Indices& args, FunctionRef<void()> build) {
  addDetour(args, build).ownKernel = op;
}

void InstructionBuilder::callDelegate(DelegateEntry delegate, Indices args) {
  assembled_.delegates.push_back(std::move(delegate));
  append(Instruction::Kind::Delegate, narrow<Index>(assembled_.delegates.size() - 1), std::move(args));
}

size_t InstructionBuilder::jumpUnless(Index condition, size_t target) {
  append(Instruction::Kind::JumpFalse, narrow<Index>(target), {condition});
  return position() - 1;
}

void InstructionBuilder::closeLoop(size_t start) {
  size_t end = jump(start);
  for (Allocation& allocation : assembled_.allocations) {
    if (allocation.first < start && allocation.last >= start) allocation.last = end;
  }
}

void InstructionBuilder::learnSizes(Index tensor) {
  const Shape& shape = this->tensor(tensor).type.shape;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (std::optional<Affine> size = asAffine(shape[d]))
      sources_.try_emplace(size->symbol->text, tensor, static_cast<int64_t>(d), size->scale, size->offset);
  }
}

void InstructionBuilder::conditionally(FunctionRef<void()> build) {
  auto sources = sources_;
  auto computed = computed_;
  build();
  sources_ = std::move(sources);
  computed_ = std::move(computed);
}

Index InstructionBuilder::integer(const Sym& value) {
  if (value.isConstant()) {
    auto [literal, isNew] = literals_.try_emplace(value.fixed());
    if (isNew) literal->second = add(value.fixed());
    return literal->second;
  }
  std::string text = toString(value);
  auto found = computed_.find(text);
  if (found != computed_.end()) return found->second;
  Index index = compute(value);
  computed_[text] = index;
  return index;
}

Index InstructionBuilder::arithmetic(std::string_view op, Index left, Index right) {
  Index result = add(int64_t{0});
  call(format("executorch_prim::{}.Scalar", op), {left, right, result});
  return result;
}

Index InstructionBuilder::compute(const Sym& value) {
  std::optional<Index> sum;
  for (const Term& term : value.terms()) {
    Index product = compute(*term.factors[0]);
    for (size_t i = 1; i < term.factors.size(); ++i) product = arithmetic("mul", product, compute(*term.factors[i]));
    if (term.coefficient != 1) product = arithmetic("mul", product, integer(term.coefficient));
    sum = sum ? arithmetic("add", *sum, product) : product;
  }
  return value.offset() == 0 ? sum.value() : arithmetic("add", sum.value(), integer(value.offset()));
}

Index InstructionBuilder::compute(const Atom& atom) {
  if (auto found = computed_.find(atom.text); found != computed_.end()) return found->second;
  Index index = computeUncached(atom);
  computed_[atom.text] = index;
  return index;
}

Index InstructionBuilder::computeUncached(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return readSymbol(atom);
  Index left = integer(atom.left);
  Index right = integer(atom.right);
  if (atom.kind == Atom::Kind::Min) return arithmetic("sym_min", left, right);
  if (atom.kind == Atom::Kind::Max) return arithmetic("sym_max", left, right);
  Index quotient = arithmetic("floordiv", left, right);
  if (atom.kind == Atom::Kind::FloorDiv) return quotient;
  // The stock remainder takes the dividend's sign, unlike Python's.
  return arithmetic("sub", left, arithmetic("mul", quotient, right));
}

Index InstructionBuilder::readSymbol(const Atom& symbol) {
  auto found = sources_.find(symbol.text);
  require(found != sources_.end(), Code::Unsupported,
          "the size {} cannot be read from any input; give that dim a Dim of its own", symbol.text);
  auto [tensor, dim, scale, offset] = found->second;
  Index size = add(int64_t{0});
  // Only the shape is read, so this does not keep the tensor's bytes alive.
  assembled_.instructions.push_back(
      {Instruction::Kind::Kernel, operatorIndex("aten::sym_size.int"), {tensor, integer(dim), size}, loc});
  if (offset != 0) size = arithmetic("sub", size, integer(offset));
  return scale == 1 ? size : arithmetic("floordiv", size, integer(scale));
}

}  // namespace ptec::pte_writer
