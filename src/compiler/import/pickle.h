// Python's pickle format, read as data. Nothing is imported or called: a call is only recorded.
#pragma once

#include <deque>

#include "ptec/support/bytes.h"

namespace ptec {

struct Pickled {
  enum class Kind : uint8_t {
    Other,  ///< None, a float, or anything else whose value is never needed.
    Integer,
    Text,
    Sequence,  ///< A tuple, list or set.
    Mapping,   ///< `items` are keys and values in turn.
    Global,    ///< `text` is "module name".
    Call,      ///< `text` names the callee. `items` are the arguments, then any entries and state added later.
    Storage,   ///< A persistent id, whose fields are the `items`.
  };

  /// The item at `position`, which must be of the kind `wanted`.
  const Pickled& at(size_t position, Kind wanted) const;

  Kind kind = Kind::Other;
  int64_t integer = 0;
  std::string text;
  /// These can form cycles.
  std::vector<const Pickled*> items;
};

class Pickle {
 public:
  explicit Pickle(Bytes bytes);
  const Pickled& root() const { return *root_; }

 private:
  std::deque<Pickled> objects_;
  const Pickled* root_;
};

}  // namespace ptec
