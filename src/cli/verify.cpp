#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"
#include "service/verify/verify_model.h"

namespace ptec {
namespace {

std::optional<double> numberOption(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::nullopt;
  double number = 0;
  require(parseNumber(arguments.required(option), number) && number >= 0, Code::Usage,
          "{} takes a number that is not negative", option);
  return number;
}

using Result = Verification::Result;

std::string describe(const Difference& difference, double snr) {
  if (!difference.problem.empty()) return difference.problem;
  if (difference.unequal == 0) return "exact";
  return format("largest error {:.2e} ({:.1e} of its range), {:.1f} dB", difference.largest, difference.strictShare,
                snr);
}

void printResult(const Result& result, Host& host) {
  const Difference& difference = result.difference;
  bool countsElements = result.isInteger && difference.unequal > 0 && difference.problem.empty();
  std::string name =
      result.kind == Verification::Kind::Output ? result.name : format("{} {}", result.kind, result.name);
  print(host, "{:8} call {} {}: {}, against {}{}", result.matches() ? "ok" : "MISMATCH", result.call, name,
        countsElements ? format("{} of {} elements differ", difference.unequal, difference.count)
                       : describe(difference, result.snr),
        result.hasExpected ? "the expected answer" : "the original graph",
        result.matches() || !difference.problem.empty() ? "" : "; " + result.fault);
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
  auto wrong = std::ranges::count(verification.results, false, &Result::matches);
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

std::vector<VerifyCall> callsFrom(const Arguments& arguments, const MethodMetadata& signature, Host& host) {
  std::vector<VerifyCall> calls;
  for (CallInputs& call : readCalls(signature, arguments, host)) {
    if (call.folder.empty()) {
      calls.push_back({.inputs = std::move(call.tensors), .source = join(arguments.all(kInputOption.name))});
    } else {
      calls.push_back({std::move(call.tensors), readNumbered(call.folder, "expected", host), call.folder});
    }
  }
  return calls;
}

void runVerify(const Arguments& arguments, Host& host) {
  VerifyOptions options{.tolerance = numberOption(arguments, "--tolerance"),
                        .minSnr = numberOption(arguments, "--min-snr"),
                        .minAgreement = numberOption(arguments, "--min-agreement")};
  require(options.minAgreement.value_or(1) <= 1, Code::Usage, "--min-agreement takes a share from 0 to 1");
  ModelFile file = openModel(arguments.operands()[0], arguments, host);
  Model model = loadModel(std::array{file}, arguments);
  Session session = loadSession(arguments.operands()[1], arguments, host);
  VerifyRequest request{.method = file.method.empty() ? arguments.text(kMethodOption.name, "") : file.method};
  if (arguments.has(kCallOption.name) || arguments.has(kInputOption.name)) {
    if (request.method.empty()) request.method = chosenMethod(session, arguments);
    request.calls = callsFrom(arguments, session.signature(request.method), host);
  }
  SourcePtr program = programIn(host.open(arguments.operands()[1]));
  Verification verification = verifyModel(model, file.source, program, session, request, options);
  arguments.has("--json") ? print(host, "{}", verification.toJson()) : printReport(verification, host);
  if (!verification.passed()) failWithCause(verification);
}

constexpr Option kVerifyOptions[] = {
    {"--call", "DIR", "a folder of input_0.npy, ... and perhaps expected_0.npy, ... (default: the archive's example)",
     true},
    kInputOption,
    {"--method", "NAME", "the method to run (default: forward on given inputs, and all on their examples)"},
    {"--tolerance", "SHARE", "the largest error, as a share of an output's range (default: 1e-4 for float32)"},
    {"--min-snr", "DB", "what a quantized program must reach instead (default: 15 to 40, by its mode)"},
    {"--min-agreement", "SHARE", "how much of an integer output must be equal (default: 1, less if quantized)"},
    {"--json", "", "print JSON"},
    kThreadsOption,
    kDataOption,
    kNativeCodeOption,
};

}  // namespace

Command verifyCommand() {
  return {"verify", "MODEL PROGRAM", "Compare a program's answers with its model's", kVerifyOptions, runVerify};
}

}  // namespace ptec
