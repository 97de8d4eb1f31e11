// Each adds its part of ptec._core, whose types are in _core.pyi.
#pragma once

#include "boundary.h"

namespace ptec::python {

void bindProgram(nb::module_& module);
void bindCompiler(nb::module_& module);
void bindCommandLine(nb::module_& module);

}  // namespace ptec::python
