#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/output_folder.h"
#include "llm/generation/token_rates.h"
#include "support/json.h"

namespace ptec {
namespace {

double milliseconds(double seconds) { return 1000 * seconds; }

struct Loading {
  double seconds;
  std::optional<uint64_t> peakMemory;
};

std::string timingAsJson(const Timing& timing, const Loading& load, int threads, Host& host) {
  JsonWriter out;
  out.object([&] {
    out.field("median_ms", milliseconds(timing.median()));
    out.field("min_ms", milliseconds(timing.times.front()));
    out.field("max_ms", milliseconds(timing.times.back()));
    out.field("runs", timing.times.size());
    out.field("threads", threads);
    out.field("load_ms", milliseconds(load.seconds));
    if (load.peakMemory) out.field("load_memory_bytes", *load.peakMemory);
    out.field("first_call_ms", milliseconds(timing.firstCall));
    if (std::optional<uint64_t> peak = host.peakMemory()) out.field("peak_memory_bytes", *peak);
    if (timing.profile.empty()) return;
    out.key("profile").objects(timing.profile, [&](const Profile::Entry& entry) {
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

void printTiming(const Timing& timing, const Loading& load, int threads, Host& host) {
  print(host, "{:.3f} ms a call: the median of {}, on {} thread{} (from {:.3f} to {:.3f} ms)",
        milliseconds(timing.median()), timing.times.size(), threads, threads == 1 ? "" : "s",
        milliseconds(timing.times.front()), milliseconds(timing.times.back()));
  std::optional<uint64_t> peak = host.peakMemory();
  std::string memory = peak ? format(", {} of memory at the peak", formatBytes(*peak)) : "";
  print(host, "{:.1f} ms to load, {:.1f} ms for the first call{}", milliseconds(load.seconds),
        milliseconds(timing.firstCall), memory);
  if (!timing.profile.empty()) printProfile(timing.profile, host);
}

std::string ratesAsJson(const TokenRates& rates, int threads, Host& host) {
  JsonWriter out;
  out.object([&] {
    if (rates.prefill) out.field("prefill_tokens_per_s", *rates.prefill);
    if (rates.decode) out.field("decode_tokens_per_s", *rates.decode);
    out.field("threads", threads);
    if (std::optional<uint64_t> peak = host.peakMemory()) out.field("peak_memory_bytes", *peak);
  });
  return out.text();
}

class BenchCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        inputOption(calls_),
        {.name = "call",
         .field = OptionField::one<std::string>([this](const std::string& folder) { calls_.folders = {folder}; }),
         .placeholder = "DIR",
         .help = "a folder of input_0.npy and so on (default: zeros, at the largest sizes)"},
        {.name = "profile", .field = &request_.timing.profiles, .help = "also time each operator"},
        {.name = "output-dir",
         .field = &outputFolder_,
         .placeholder = "OUT",
         .help = "write the last call's outputs as OUT/call_0/output_I.npy"},
        {.name = "prefill",
         .field = &tokens_.prefill,
         .placeholder = "N",
         .help = "for a language model: time reading a prompt of N tokens"},
        {.name = "decode",
         .field = &tokens_.decode,
         .placeholder = "N",
         .help = "for a language model: time N tokens, one by one"},
        {.name = "depth",
         .field = &tokens_.depth,
         .placeholder = "N",
         .help = "start --prefill and --decode with N tokens in the cache (default: 0)"},
        {.name = "json", .field = &printsJson_, .help = "print JSON"},
    };
    return joined({own, optionsOf(request_), optionsOf(load_), {nativeCodeOption(allowsNativeCode_)}});
  }

  void run(std::span<const std::string> operands) override {
    auto clock = [this] { return host_.seconds(); };
    double start = clock();
    Session session = loadSession(operands[0], load_, allowsNativeCode_, host_);
    Loading loading{clock() - start, host_.peakMemory()};
    if (tokens_.prefill > 0 || tokens_.decode > 0) return timeTokens(session, clock);
    require(tokens_.depth == 0, Code::Usage, "--depth needs --prefill or --decode");

    std::string method = methodToRun(session, request_.method);
    std::vector<OwnedTensor> inputs = readInputs(session.signature(method));
    Timing timing = timeCalls(session, method, inputs, clock, request_.timing);
    if (outputFolder_) {
      std::vector<OwnedTensor> last;
      for (const Tensor& output : timing.outputs) last.push_back(OwnedTensor::copyOf(output));
      saveOutputs(host_, *outputFolder_, {last});
    }
    if (printsJson_) return print(host_, "{}", timingAsJson(timing, loading, load_.threads, host_));
    printTiming(timing, loading, load_.threads, host_);
  }

 private:
  void timeTokens(Session& session, const std::function<double()>& clock) {
    constexpr int kUsualRuns = 5;
    require(calls_.empty() && !outputFolder_ && !request_.timing.profiles && request_.method.empty(), Code::Usage,
            "--prefill and --decode take no --input, --call, --output-dir, --profile or --method");
    LanguageModel model(session);
    TokenRates rates =
        measureTokenRates(model, tokens_, request_.timing.runs > 0 ? request_.timing.runs : kUsualRuns, clock);
    if (printsJson_) return print(host_, "{}", ratesAsJson(rates, load_.threads, host_));
    if (rates.prefill) print(host_, "{:8.1f} tokens a second in a prompt of {}", *rates.prefill, tokens_.prefill);
    if (rates.decode) print(host_, "{:8.1f} tokens a second over {}, one by one", *rates.decode, tokens_.decode);
  }

  std::vector<OwnedTensor> readInputs(const MethodMetadata& signature) {
    if (calls_.empty()) return largestZeroInputs(signature);
    std::vector<CallInputs> calls = readCalls(signature, calls_, host_);
    require(calls.size() == 1, Code::Usage, "bench times one call, so give either --input or --call");
    return std::move(calls[0].tensors);
  }

  BenchRequest request_;
  LoadOptions load_{.threads = defaultThreadCount(host_)};
  bool allowsNativeCode_ = false;
  CallFiles calls_;
  TokenCounts tokens_;
  std::optional<std::string> outputFolder_;
  bool printsJson_ = false;
};

}  // namespace

CommandInfo benchCommand() { return {"bench", "PROGRAM", "Time a .pte", makeCommand<BenchCommand>}; }

}  // namespace ptec
