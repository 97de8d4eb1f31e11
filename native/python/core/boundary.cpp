#include "boundary.h"

#include <chrono>

#include "ptec/files.h"
#include "session/json_parts.h"
#include "support/interruption.h"

namespace ptec::python {

void withoutGil(FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL can mean waiting 5 ms for another thread.
  constexpr auto kInterval = std::chrono::milliseconds(100);
  Clock::time_point nextCheck = Clock::now() + kInterval;
  auto runSignalHandlers = [&] {
    if (Clock::now() < nextCheck) return;
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    nextCheck = Clock::now() + kInterval;
  };
  ScopedInterruption interruption(runSignalHandlers);
  nb::gil_scoped_release released;
  work();
}

nb::bytes toBytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::string fromBytes(nb::handle bytes) {
  auto contents = nb::cast<nb::bytes>(bytes);
  return {contents.c_str(), contents.size()};
}

SourcePtr sourceOf(nb::handle file, Host& host) {
  std::string name = fromBytes(file.attr("name"));
  nb::object path = file.attr("path");
  if (path.is_none()) {
    auto data = nb::cast<nb::bytes>(file.attr("data"));
    return memorySource(name, Buffer::copyOf(bytesOf({data.c_str(), data.size()})));
  }
  SourcePtr source = host.open(fromBytes(path));
  return source->name() == name ? source : partOf(source, name, 0, source->size());
}

Limits readSettings(nb::handle settings, const Options& options) {
  JsonDocument document(fromBytes(settings), "the options");
  setFromJson(options, document.root()["options"], [](Json path) { return openFile(std::string(path.string())); });
  Limits limits;
  for (Json assignment : document.root()["limits"].items()) limits.set(assignment.string());
  return limits;
}

nb::object exceptionFor(const Error& error) {
  JsonWriter problem;
  problem.object([&] { writeError(problem, error); });
  return nb::module_::import_("ptec.errors").attr("_from_core")(toBytes(problem.text()));
}

}  // namespace ptec::python
