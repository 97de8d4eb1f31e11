#include "boundary.h"

namespace ptec::c {
namespace {

thread_local std::string lastErrorText;

ptec_status statusOf(Code code) {
  switch (code) {
    case Code::Usage: return PTEC_ERROR_USAGE;
    case Code::Io: return PTEC_ERROR_IO;
    case Code::Format: return PTEC_ERROR_FORMAT;
    case Code::Unsupported: return PTEC_ERROR_UNSUPPORTED;
    case Code::Shape: return PTEC_ERROR_SHAPE;
    case Code::Input: return PTEC_ERROR_INPUT;
    case Code::Execution: return PTEC_ERROR_EXECUTION;
    case Code::Memory: return PTEC_ERROR_MEMORY;
    case Code::Mismatch:
    case Code::Internal: break;
  }
  return PTEC_ERROR_INTERNAL;
}

}  // namespace

ptec_status guard(FunctionRef<void()> body) noexcept {
  try {
    body();
    return PTEC_OK;
  } catch (const Error& error) {
    lastErrorText = printable(error.describe());
    return statusOf(error.code);
  } catch (const std::bad_alloc&) {
    lastErrorText = "out of memory";
    return PTEC_ERROR_MEMORY;
  } catch (const std::exception& other) {
    lastErrorText = other.what();
    return PTEC_ERROR_INTERNAL;
  }
}

const char* lastError() { return lastErrorText.c_str(); }

std::vector<std::string> wordsOf(const char* const* options) {
  std::vector<std::string> words;
  for (; options && *options; ++options) words.emplace_back(*options);
  return words;
}

}  // namespace ptec::c
