// A file that appears whole or not at all.
#pragma once

#include "ptec/support/bytes.h"

namespace ptec {

/// A file being written. Nothing at its path changes until `commit`; destroying it first discards it.
class OutputFile : public Sink {
 public:
  /// Ends the writing, and does all that can fail for lack of space. Several files are all finished before any is
  /// committed, so that they change together.
  virtual void finish() = 0;
  /// Finishes it too, if that is still to do.
  virtual void commit() = 0;
};

}  // namespace ptec
