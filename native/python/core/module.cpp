#include "bindings.h"
#include "service/option_table.h"

namespace nb = nanobind;
using namespace ptec::python;

NB_MODULE(_core, module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ptec::Error& error) {
      nb::object exception = exceptionFor(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
  module.attr("version") = PTEC_VERSION;
  module.def("option_table", [] { return toBytes(ptec::describeOptions()); });
  bindProgram(module);
  bindCompiler(module);
  bindCommandLine(module);
}
