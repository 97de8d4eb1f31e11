// What every unit test may use.
#pragma once

// doctest finds ptec's own toString overloads, whose results it then has to convert.
#define DOCTEST_CONFIG_DOUBLE_STRINGIFY
#include <doctest/doctest.h>

#include "ptec/support/error.h"
#include "ptec/support/function_ref.h"

template <>
struct doctest::StringMaker<std::string_view> {
  static String convert(std::string_view text) { return std::string(text).c_str(); }
};

template <>
struct doctest::StringMaker<std::string> : StringMaker<std::string_view> {};

namespace ptec {

/// The path of a file in the repository.
std::string repositoryPath(std::string_view relative);

/// Its name has a space and a letter outside ASCII. The caller removes it.
std::string newTemporaryFolder();

/// The description of the `Error` that `body` throws, or "no error". Compare it with `doctest::Contains`.
doctest::String errorOf(FunctionRef<void()> body);

}  // namespace ptec
