// Sizes as an archive holds them: SymPy expressions over symbols whose first letter tells their kind.
#pragma once

#include <map>

#include "ptec/support/type.h"
#include "support/json.h"

namespace ptec {

class SizeWriter {
 public:
  /// Declares a symbol that is an input's size. Every other symbol counts as depending on data.
  void declareInput(const Atom& symbol);
  /// A size that nothing else mentions.
  Sym newSymbol(Range range) { return Sym::symbol(format("#{}", anonymous_++), range); }

  std::string expression(const Sym& size);
  void writeInteger(JsonWriter& json, const Sym& size);
  /// The metadata of a contiguous tensor on the CPU.
  void writeType(JsonWriter& json, const Type& type);
  /// The ranges of all the symbols so far.
  void writeRanges(JsonWriter& json) const;

 private:
  struct Symbol {
    std::string name;
    Range range;
    /// The size that PyTorch assumes where it needs an example; none for a size that depends on data.
    std::optional<int64_t> hint;
  };

  std::string expression(const Atom& atom);

  std::map<std::string, Symbol> symbols_;
  int anonymous_ = 0;
};

}  // namespace ptec
