// What each call from Python does at the border: its files and options, the GIL, and Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>

#include "options/option.h"
#include "ptec/support/function_ref.h"
#include "ptec/support/limits.h"
#include "service/host.h"

namespace ptec::python {

namespace nb = nanobind;

/// Lets other Python threads run during `work`, and stops that if a signal handler raises. It may take the GIL again.
void withoutGil(FunctionRef<void()> work);

/// Text from a model or a path need not be UTF-8, so it crosses as bytes.
nb::bytes toBytes(std::string_view text);
std::string fromBytes(nb::handle bytes);

/// Takes a `File` of _files.py.
SourcePtr sourceOf(nb::handle file, Host& host);

/// Sets `options` from the JSON that _options.py writes, and gives its limits.
Limits readSettings(nb::handle settings, const Options& options);

/// The exception of errors.py.
nb::object exceptionFor(const Error& error);

}  // namespace ptec::python
