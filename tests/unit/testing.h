// What every unit test may use.
#pragma once

#include <doctest/doctest.h>

#include "support/error.h"
#include "support/function_ref.h"

namespace ptec {

/// The path of a file in the repository.
std::string repositoryPath(std::string_view relative);

/// The description of the `Error` that `body` throws, or "no error". Compare it with `doctest::Contains`.
doctest::String errorOf(FunctionRef<void()> body);

}  // namespace ptec
