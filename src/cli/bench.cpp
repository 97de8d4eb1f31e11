#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/output_folder.h"
#include "session/timing.h"
#include "support/json.h"

namespace ptec {
namespace {

double milliseconds(double seconds) { return 1000 * seconds; }

std::string asJson(const Timing& m, double load, int threads, Host& host) {
  JsonWriter out;
  out.object([&] {
    out.field("median_ms", milliseconds(m.median()));
    out.field("min_ms", milliseconds(m.times.front()));
    out.field("max_ms", milliseconds(m.times.back()));
    out.field("runs", m.times.size());
    out.field("threads", threads);
    out.field("load_ms", milliseconds(load));
    out.field("first_call_ms", milliseconds(m.firstCall));
    if (std::optional<uint64_t> peak = host.peakMemory()) out.field("peak_memory_bytes", *peak);
    if (m.profile.empty()) return;
    out.key("profile").objects(m.profile, [&](const Profile::Entry& entry) {
      out.field("instruction", entry.instruction);
      out.field("name", entry.name);
      out.key("shape").array(entry.sizes);
      out.field("ms", milliseconds(entry.seconds));
      if (entry.where) out.field("location", toString(*entry.where));
    });
  });
  return out.text();
}

void printProfile(std::vector<Profile::Entry> entries, Host& host) {
  constexpr size_t kSlowestShown = 10;
  double total = 0;
  std::map<std::string, std::pair<double, int>> byName;
  for (const Profile::Entry& entry : entries) {
    total += entry.seconds;
    byName[entry.name].first += entry.seconds;
    ++byName[entry.name].second;
  }
  auto printRow = [&](double seconds, const std::string& text) {
    print(host, "{:10.3f} ms {:5.1f}%  {}", milliseconds(seconds), 100 * seconds / total, text);
  };
  std::multimap<double, std::string, std::greater<>> kinds;
  for (const auto& [name, sum] : byName) kinds.emplace(sum.first, format("{} x {}", sum.second, name));
  print(host, "\nBy operator");
  for (const auto& [seconds, text] : kinds) printRow(seconds, text);

  std::ranges::stable_sort(entries, std::greater(), &Profile::Entry::seconds);
  entries.resize(std::min(entries.size(), kSlowestShown));
  print(host, "\nSlowest");
  for (const auto& [instruction, name, sizes, where, seconds] : entries) {
    printRow(seconds,
             format("{} -> {} in instruction {}{}", name, sizes, instruction, where ? format(", {}", *where) : ""));
  }
}

void bench(const Arguments& arguments, Host& host) {
  TimingOptions options{arguments.count("--runs", 0, 10'000'000), arguments.has("--profile")};
  double start = host.seconds();
  Session session = loadSession(arguments.operands()[0], arguments, host);
  double load = host.seconds() - start;
  std::string method = chosenMethod(session, arguments);
  std::vector<CallInputs> calls = readCalls(session.signature(method), arguments, host);
  require(calls.size() <= 1, Code::Usage, "bench times one call, so give either --input or --call");
  if (calls.empty()) calls.push_back({"", largestZeroInputs(session.signature(method))});
  Timing m = timeCalls(session, method, viewsOf(calls[0].tensors), [&] { return host.seconds(); }, options);
  if (arguments.has("--output-dir")) {
    std::vector<OwnedTensor> last;
    for (const Tensor& output : m.outputs) last.push_back(OwnedTensor::copyOf(output));
    saveOutputs(host, arguments.required("--output-dir"), {last});
  }

  int threads = threadCount(arguments, host);
  if (arguments.has("--json")) return print(host, "{}", asJson(m, load, threads, host));
  print(host, "{:.3f} ms a call: the median of {}, on {} thread{} (from {:.3f} to {:.3f} ms)", milliseconds(m.median()),
        m.times.size(), threads, threads == 1 ? "" : "s", milliseconds(m.times.front()), milliseconds(m.times.back()));
  std::optional<uint64_t> peak = host.peakMemory();
  print(host, "{:.1f} ms to load, {:.1f} ms for the first call{}", milliseconds(load), milliseconds(m.firstCall),
        peak ? format(", {} of memory at the peak", formatBytes(*peak)) : "");
  if (!m.profile.empty()) printProfile(m.profile, host);
}

constexpr Option kBenchOptions[] = {
    kInputOption,
    {"--call", "DIR", "a folder of input_0.npy and so on (default: zeros, at the largest sizes)"},
    {"--runs", "N", "how many calls to time (default: at least 3, and at least a second)"},
    {"--profile", "", "also time each operator"},
    {"--output-dir", "OUT", "write the last call's outputs as OUT/call_0/output_I.npy"},
    {"--json", "", "print JSON"},
    kMethodOption,
    kThreadsOption,
    kDataOption,
    kMemoryOption,
    kNativeCodeOption,
};

}  // namespace

Command benchCommand() { return {"bench", "PROGRAM", "Time a .pte", kBenchOptions, bench}; }

}  // namespace ptec
