// What each function of the C API does at the border: no exception leaves, and no null pointer comes in.
#pragma once

#ifdef _WIN32
#define PTEC_API __declspec(dllexport)
#else
#define PTEC_API __attribute__((visibility("default")))
#endif
#include "ptec/ptec.h"
#include "ptec/support/error.h"
#include "ptec/support/function_ref.h"

namespace ptec::c {

/// Runs `body`, and keeps the text of its failure for `lastError`.
ptec_status guard(FunctionRef<void()> body) noexcept;
const char* lastError();

template <class T>
T* given(T* pointer, std::string_view parameter) {
  if (!pointer) fail(Code::Usage, "`{}` must not be NULL", parameter);
  return pointer;
}

std::vector<std::string> wordsOf(const char* const* options);

}  // namespace ptec::c
