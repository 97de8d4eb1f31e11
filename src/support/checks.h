// How a program marks the instructions that check a condition. The compiler writes these words into an
// instruction's location, and the runtime reads them to explain a failure.
#pragma once

#include <string_view>

namespace ptec {

/// A check's location has `the check "MESSAGE"` as its operator.
constexpr std::string_view kCheckPrefix = "the check \"";
/// Starts the message of a check of what the exporter assumed. The rest names inputs, or the symbols of their sizes.
constexpr std::string_view kAssumptionPrefix = "the export assumed that ";

}  // namespace ptec
