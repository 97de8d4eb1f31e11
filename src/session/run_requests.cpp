#include "session/run_requests.h"

#include "session/json_parts.h"

namespace ptec {

Options optionsOf(LoadOptions& load) {
  return {
      {.name = "threads",
       .field = &load.threads,
       .placeholder = "N",
       .min = 1,
       .max = 256,
       .help = "how many threads to use (default: one for each core, up to 4)"},
      {.name = "data",
       .field = &load.data,
       .placeholder = "FILE",
       .help = "the .ptd files of weights that are not in the program"},
      {.name = "max-memory",
       .field = &load.memoryLimit,
       .placeholder = "MB",
       .min = 1,
       .commandLineUnit = 1'000'000,
       .help = "refuse a program that needs more memory than this"},
  };
}

Options optionsOf(RunRequest& request) {
  return {
      {.name = "method",
       .field = &request.method,
       .placeholder = "NAME",
       .help = "the method to run (default: forward, or the only one)"},
  };
}

Options optionsOf(BenchRequest& request) {
  Options own{
      {.name = "runs",
       .field = &request.timing.runs,
       .placeholder = "N",
       .min = 1,
       .max = 10'000'000,
       .help = "how many calls to time (default: at least 3, and at least a second)"},
  };
  return joined({own, optionsOf(static_cast<RunRequest&>(request))});
}

std::string methodsAsJson(const Session& session) {
  JsonWriter out;
  auto port = [&](const Port& each) { writePort(out, each); };
  out.objects(session.methodNames(), [&](const std::string& name) {
    out.field("name", name);
    out.key("inputs").objects(session.signature(name).inputs, port);
    out.key("outputs").objects(session.signature(name).outputs, port);
  });
  return out.text();
}

std::string methodToRun(const Session& session, std::string_view requested) {
  if (!requested.empty()) return std::string(requested);
  std::vector<std::string> names = session.methodNames();
  return names.size() == 1 ? names[0] : "forward";
}

}  // namespace ptec
