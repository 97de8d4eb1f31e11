#include "ptec/support/error.h"

namespace ptec {

std::string toString(const Location& location) {
  std::string text = location.op.empty() ? location.node : location.op;
  if (!location.module.empty()) text += format(" in {}", location.module);
  if (!location.file.empty()) text += format(" ({}:{})", location.file, location.line);
  return text;
}

std::string_view toString(Code code) {
  switch (code) {
    case Code::Usage: return "usage";
    case Code::Io: return "io";
    case Code::Format: return "format";
    case Code::Unsupported: return "unsupported";
    case Code::Shape: return "shape";
    case Code::Input: return "input";
    case Code::Execution: return "execution";
    case Code::Memory: return "memory";
    case Code::Mismatch: return "mismatch";
    case Code::Internal: break;
  }
  return "internal";
}

std::string Error::describe() const {
  std::string text = message;
  if (where) text += format("\n  at {}", *where);
  for (const std::string& note : notes) text += format("\n  {}", note);
  if (code == Code::Internal) text += "\n  This is a fault in ptec; please report it with the model.";
  return text;
}

void failErased(Code code, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(code, formatErased(pattern, arguments));
}

void Problems::add(Error error) {
  for (Entry& entry : distinct_) {
    if (entry.first.message == error.message) {
      ++entry.repeats;
      return;
    }
  }
  distinct_.push_back({std::move(error)});
}

void Problems::throwIfAny() const {
  if (distinct_.empty()) return;
  if (distinct_.size() == 1) {
    Error only = distinct_[0].first;
    if (int repeats = distinct_[0].repeats) only.notes.insert(only.notes.begin(), format("and {} more times", repeats));
    throw only;
  }
  Error all(distinct_[0].first.code, format("the model has {} problems:", distinct_.size()));
  for (const auto& [error, repeats] : distinct_) {
    all.notes.push_back("- " + error.message);
    if (error.where) {
      all.notes.push_back(format("  at {}{}", *error.where, repeats ? format(", and {} more times", repeats) : ""));
    }
    for (const std::string& note : error.notes) all.notes.push_back("  " + note);
  }
  throw all;
}

}  // namespace ptec
