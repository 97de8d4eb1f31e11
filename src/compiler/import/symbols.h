// An archive's symbolic sizes, which it writes as SymPy expressions.
#pragma once

#include <map>

#include "ptec/support/sym.h"
#include "support/json.h"

namespace ptec {

class Symbols {
 public:
  explicit Symbols(Json rangeConstraints);

  /// Reads a SymInt. An expression that `Sym` cannot hold exactly becomes an opaque symbol, which stands for
  /// the size of whichever tensor is recorded with it.
  Sym read(Json integer);
  /// An opaque symbol's name is its expression.
  static bool isOpaque(const Sym& size);
  /// The value that a symbol had on export. One that depends on data had none, so it gets a typical value, and an
  /// opaque one without a value stays as it is.
  Sym exampleOf(const Atom& symbol) const;

  /// Lowers a symbol's maximum for every later `read`.
  void limit(const std::string& name, int64_t max);
  /// Replaces its minimum.
  void setMinimum(const std::string& name, int64_t min);
  bool isLimited(const std::string& name) const;
  bool contains(const std::string& name) const { return ranges_.contains(name); }

  /// Lets a symbol be as small as 0, in spite of what the archive says.
  void waiveMinimum(const std::string& name);
  bool hasWaivedMinimum(const std::string& name) const;

 private:
  std::map<std::string, Range, std::less<>> ranges_;
  std::map<std::string, int64_t> examples_;
  std::vector<std::string> limited_, waived_;
  std::map<std::string_view, Sym> parsed_;
};

}  // namespace ptec
