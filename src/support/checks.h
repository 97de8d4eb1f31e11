// How a program checks a condition.
//
// The stock runtime has no assertion, but it refuses an index that is out of range. So a check is an `index_select`
// whose index is out of range when the condition fails. The compiler puts the check's message in that instruction's
// location, and the runtime reads it to explain the failure.
#pragma once

#include "ptec/support/error.h"

namespace ptec {

/// A check's location has `the check "MESSAGE"` as its operator.
constexpr std::string_view kCheckPrefix = "the check \"";
/// Starts the message of a check of what the exporter assumed. The rest names inputs, or the symbols of their sizes.
constexpr std::string_view kAssumptionPrefix = "the export assumed that ";

/// The exporter reasons as if every dynamic size were at least this, whatever its minimum. `Dim.AUTO` records it.
constexpr int64_t kExporterMinimum = 2;

/// The location for a check that is made at `where`, which may be null.
inline Loc checkLocation(std::string_view message, const Loc& where) {
  Location location = where ? *where : Location();
  location.op = format("{}{}\"", kCheckPrefix, message);
  return std::make_shared<Location>(std::move(location));
}

}  // namespace ptec
