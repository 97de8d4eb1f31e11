// Appends values and instructions to a method, keeps track of when each allocation is in use, and computes sizes.
#pragma once

#include <map>

#include "compiler/export/pte/assembled_method.h"

namespace ptec::pte_writer {

class InstructionBuilder {
 public:
  explicit InstructionBuilder(AssembledMethod& assembled) : assembled_(assembled) {}

  /// Adds a new value. Unlike the literals below it is not shared, so instructions may overwrite it.
  Index add(ValueEntry value);
  Index none();
  Index flag(bool value);
  /// A literal, or the instructions that compute `value` if this path has not run them yet.
  Index integer(const Sym& value);
  Index integers(const Shape& values);

  /// A tensor with new bytes in the arena.
  Index allocate(const Type& type);
  /// A tensor on the bytes of `base`.
  Index alias(Index base, const Type& type);
  const TensorValue& tensor(Index index) const { return std::get<TensorValue>(assembled_.values[index]); }
  const ListValue& list(Index index) const { return std::get<ListValue>(assembled_.values[index]); }
  bool sharesBytes(Index a, Index b) const;
  /// Keeps a tensor's bytes from being reused until after the next instruction.
  void keepAlive(Index value);

  void call(const std::string& op, Indices args);
  /// `build` adds other instructions with the effect of this call. The call is noted for runtimes that can make it.
  void callByDetour(const std::string& op, const Indices& args, FunctionRef<void()> build);
  /// The same for a kernel of ptec's own, which the file must not list among its operators.
  void callByStockForm(const std::string& op, const Indices& args, FunctionRef<void()> build);
  void callDelegate(DelegateEntry delegate, Indices args);
  /// These give the jump's position, so that `land` can set a target further on.
  size_t jumpUnless(Index condition, size_t target = 0);
  size_t jump(size_t target = 0) { return jumpUnless(flag(false), target); }
  /// Makes the next instruction the target of an earlier jump.
  void land(size_t from) { assembled_.instructions[from].target = static_cast<Index>(position()); }
  /// Jumps back to `start`. Tensors from before the loop that it reads stay alive until its end.
  void closeLoop(size_t start);
  size_t position() const { return assembled_.instructions.size(); }

  /// Notes that the symbols in the tensor's shape that have no source yet can be read from its sizes.
  void learnSizes(Index tensor);
  void defineSymbol(const Sym& symbol, Index integer) { computed_[toString(symbol)] = integer; }
  /// `build` adds instructions that may not run, so the sizes that they compute are forgotten afterwards.
  void conditionally(FunctionRef<void()> build);

  /// Given to new instructions.
  Loc loc;

 private:
  struct SizeSource {
    Index tensor;
    int64_t dim, scale, offset;
  };

  void append(Instruction::Kind kind, Index target, Indices args);
  Detour& addDetour(const Indices& args, FunctionRef<void()> build);
  Index operatorIndex(const std::string& op);
  Index arithmetic(std::string_view op, Index left, Index right);
  Index compute(const Sym& value);
  Index compute(const Atom& atom);
  Index computeUncached(const Atom& atom);
  Index readSymbol(const Atom& symbol);

  AssembledMethod& assembled_;
  std::optional<Index> none_;
  std::array<std::optional<Index>, 2> flags_;
  std::unordered_map<int64_t, Index> literals_;
  std::unordered_map<std::string, Index> operators_;
  std::map<std::string, SizeSource> sources_;
  /// By the size's text.
  std::map<std::string, Index> computed_;
};

}  // namespace ptec::pte_writer
