#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"
#include "service/option_table.h"

namespace ptec {
namespace {

using Result = Verification::Result;

std::string describe(const Difference& difference, double snr) {
  if (!difference.problem.empty()) return difference.problem;
  if (difference.unequal == 0) return "exact";
  return format("largest error {:.2e} ({:.1e} of its range), {:.1f} dB", difference.largest, difference.strictShare,
                snr);
}

void printResult(const Result& result, Host& host) {
  const Difference& difference = result.difference;
  std::string name = result.name;
  if (result.kind != Verification::Kind::Output) name = format("{} {}", result.kind, name);
  bool isComparable = difference.problem.empty();
  std::string measure = describe(difference, result.snr);
  if (result.isInteger && difference.unequal > 0 && isComparable)
    measure = format("{} of {} elements differ", difference.unequal, difference.count);
  std::string_view verdict = result.matches() ? "ok" : "MISMATCH";
  std::string_view reference = result.hasExpected ? "the expected answer" : "the original graph";
  std::string fault = !result.matches() && isComparable ? "; " + result.fault : "";
  print(host, "{:8} call {} {}: {}, against {}{}", verdict, result.call, name, measure, reference, fault);
}

void printReport(const Verification& verification, Host& host) {
  for (const Result& result : verification.results) printResult(result, host);
  if (!verification.worstLayers.empty())
    print(host, "The noisiest layers, which --quantize-exclude can keep in float32:");
  for (const Verification::Layer& layer : verification.worstLayers)
    print(host, "  {:5.1f} dB  {}", layer.snr(), layer.loc ? toString(*layer.loc) : "");
  for (size_t k = 0; k < verification.calls.size(); ++k) print(host, "Call {} used {}.", k, verification.calls[k]);
  for (const std::string& note : verification.notes) print(host, "Note: {}.", note);
  if (verification.passed()) print(host, "Passed.");
}

[[noreturn]] void failWithCause(const Verification& verification) {
  require(!verification.matches(), Code::Input,
          "these inputs prove nothing: {}; give typical ones with --call or --input",
          join(verification.blindSpots, ", and "));
  auto wrong = std::ranges::count_if(verification.results, [](const Result& result) { return !result.matches(); });
  Error error(Code::Mismatch, format("{} of {} results do not match", wrong, verification.results.size()));
  if (const auto& layer = verification.firstDivergence) {
    error.notes.push_back(format("The first node that diverges is `{}`, {}: {}.", layer->loc->node, *layer->loc,
                                 describe(layer->difference, layer->snr())));
    if (layer->isDelegated)
      error.notes.emplace_back(
          "It ends a delegate call, so the cause may be earlier in that call; --backend portable shows every node.");
  } else if (verification.isQuantized) {
    error.notes.emplace_back(
        "If the program comes from this model, quantization costs more than these limits allow; calibrate on more "
        "typical inputs, exclude the noisiest layers, or choose a wider mode.");
  } else {
    error.notes.emplace_back(
        "No node that the two share diverges, so check that the program and the expected answers come from this "
        "model.");
  }
  throw error;
}

std::vector<VerifyCall> readVerifyCalls(const CallFiles& files, const MethodMetadata& signature, Host& host) {
  std::vector<VerifyCall> calls;
  for (CallInputs& call : readCalls(signature, files, host)) {
    if (call.folder.empty()) {
      calls.push_back({.inputs = std::move(call.tensors), .source = join(files.inputs)});
    } else {
      calls.push_back({std::move(call.tensors), readNumbered(call.folder, "expected", host), call.folder});
    }
  }
  return calls;
}

class VerifyCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        {.name = "call",
         .field = &calls_.folders,
         .placeholder = "DIR",
         .help = "a folder of input_0.npy, ... and perhaps expected_0.npy, ... (default: the archive's example)"},
        inputOption(calls_),
        {.name = "json", .field = &printsJson_, .help = "print JSON"},
    };
    return joined({own, optionsOf(request_), {nativeCodeOption(allowsNativeCode_)}});
  }

  void run(std::span<const std::string> operands) override {
    const std::string& programPath = operands[1];
    addModel(request_.model, operands[0], calls_, host_);
    request_.loadProgram = [&] {
      Session session = loadSession(programPath, request_.load, allowsNativeCode_, host_);
      return std::pair(std::move(session), programIn(host_.open(programPath)));
    };
    if (!calls_.empty())
      request_.readCalls = [this](const MethodMetadata& signature) {
        return readVerifyCalls(calls_, signature, host_);
      };

    Verification verification = serve(request_);
    if (printsJson_) {
      print(host_, "{}", verification.toJson());
    } else {
      printReport(verification, host_);
    }
    if (!verification.passed()) failWithCause(verification);
  }

 private:
  VerifyRequest request_{.load = {.threads = defaultThreadCount(host_)}};
  bool allowsNativeCode_ = false;
  CallFiles calls_;
  bool printsJson_ = false;
};

}  // namespace

CommandInfo verifyCommand() {
  return {"verify", "MODEL PROGRAM", "Compare a program's answers with its model's", makeCommand<VerifyCommand>};
}

}  // namespace ptec
