#include <cmath>

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/feeds.h"
#include "cli/output_folder.h"
#include "ptec/support/npy.h"

namespace ptec {
namespace {

std::string elementText(const Tensor& tensor, int64_t index) {
  if (tensor.dtype == DType::Bool) return *static_cast<const uint8_t*>(tensor.at(index)) != 0 ? "True" : "False";
  if (isComplex(tensor.dtype)) {
    double parts[2] = {};
    convertElements(tensor.dtype, tensor.at(index), 1, DType::C128, parts, 1);
    return format("{:.5g}{:+.5g}j", parts[0], parts[1]);
  }
  double real = 0;
  int64_t whole = 0;
  convertElements(tensor.dtype, tensor.at(index), 1, DType::F64, &real, 1);
  if (isFloat(tensor.dtype)) return format("{:.5g}", real);
  convertElements(tensor.dtype, tensor.at(index), 1, DType::I64, &whole, 1);
  return format("{}", whole);
}

/// The largest entries of a vector of scores, or the range of any other tensor of floats.
std::string summaryOfFloats(const Tensor& tensor) {
  constexpr int64_t kBlockLength = 1024;
  constexpr size_t kRanked = 5;
  int64_t count = tensor.numel();
  bool isVector = count == tensor.size(-1);
  double low = INFINITY;
  double high = -INFINITY;
  int64_t nans = 0;
  // Values are negated, so that sorting puts the largest first, and the earliest among equals.
  std::vector<std::pair<double, int64_t>> best;
  for (int64_t start = 0; start < count; start += kBlockLength) {
    std::array<double, kBlockLength> block;
    int64_t length = std::min(count - start, kBlockLength);
    convertElements(tensor.dtype, tensor.at(start), 1, DType::F64, block.data(), length);
    for (int64_t i = 0; i < length; ++i) {
      nans += std::isnan(block[i]) ? 1 : 0;
      low = std::min(low, block[i]);
      high = std::max(high, block[i]);
      if (isVector && !std::isnan(block[i])) best.emplace_back(-block[i], start + i);
    }
  }
  std::ranges::sort(best);
  best.resize(std::min(best.size(), kRanked));

  auto entryText = [](const auto& entry) { return format("#{} ({:.5g})", entry.second, -entry.first); };
  std::string summary = format("from {:.5g} to {:.5g}", low, high);
  if (!best.empty()) summary = "largest: " + join(best, ", ", entryText);
  if (nans > 0) summary += format("; {} are NaN", nans);
  return summary;
}

void printTensor(Host& host, std::string_view name, const Tensor& tensor) {
  constexpr int64_t kShown = 8;
  bool isLong = tensor.numel() > kShown;
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.numel(), kShown); ++i) elements.push_back(elementText(tensor, i));
  if (isLong) elements.emplace_back("...");
  print(host, "{}: {} = [{}]", name, tensor, join(elements));
  if (isLong && isFloat(tensor.dtype)) print(host, "  {}", summaryOfFloats(tensor));
}

class RunCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        inputOption(calls_),
        {.name = "call",
         .field = &calls_.folders,
         .placeholder = "[METHOD=]DIR",
         .help = "a folder of input_0.npy, input_1.npy and so on"},
        {.name = "feed",
         .field = &feeds_,
         .placeholder = "METHOD[:OUTPUT]",
         .help = "where a call has no file for the input NAME, pass it that method's latest output"},
        {.name = "output-dir",
         .field = &outputFolder_,
         .placeholder = "OUT",
         .help = "write call K's outputs as OUT/call_K/output_I.npy"},
    };
    return joined({own, optionsOf(request_), optionsOf(load_), {nativeCodeOption(allowsNativeCode_)}});
  }

  void run(std::span<const std::string> operands) override {
    Session session = loadSession(operands[0], load_, allowsNativeCode_, host_);
    Feeds feeds(session, feeds_);
    std::vector<PlannedCall> calls = planCalls(session);

    // Nothing is written until every call has succeeded.
    std::vector<std::vector<OwnedTensor>> results;
    for (const PlannedCall& call : calls) {
      const MethodMetadata& signature = session.signature(call.method);
      std::span<const Tensor> outputs = runCall(session, call.method, inputsOf(call, signature, feeds));
      feeds.remember(call.method, outputs);
      if (calls.size() > 1) print(host_, "Call {}{}", results.size(), call.namesMethod ? ": " + call.method : "");
      std::vector<OwnedTensor>& kept = results.emplace_back();
      for (size_t i = 0; i < outputs.size(); ++i) {
        printTensor(host_, signature.outputs[i].name, outputs[i]);
        if (outputFolder_) kept.push_back(OwnedTensor::copyOf(outputs[i]));
      }
    }
    if (outputFolder_) saveOutputs(host_, *outputFolder_, results);
  }

 private:
  struct PlannedCall {
    std::string method;
    /// Nothing for the call that --input makes, and empty for one that has no files.
    std::optional<std::string> folder;
    bool namesMethod = false;
  };

  /// One call for all of --input, then one for each --call.
  std::vector<PlannedCall> planCalls(const Session& session) const {
    std::string usual = methodToRun(session, request_.method);
    std::vector<PlannedCall> calls;
    if (!calls_.inputs.empty() || calls_.empty()) calls.push_back({usual});
    for (const std::string& given : calls_.folders) {
      size_t sign = given.find('=');
      bool namesMethod = sign != std::string::npos && host_.entryAt(given) != Host::Entry::Folder;
      PlannedCall call{usual, given, namesMethod};
      if (namesMethod) {
        call.method = session.signature(given.substr(0, sign)).name;
        call.folder = given.substr(sign + 1);
      }
      bool hasNoFiles = namesMethod && call.folder->empty();
      require(hasNoFiles || host_.entryAt(*call.folder) == Host::Entry::Folder, Code::Io,
              "{} is not a folder of input_N.npy files", *call.folder);
      calls.push_back(std::move(call));
    }
    return calls;
  }

  CallInputs inputsOf(const PlannedCall& call, const MethodMetadata& signature, const Feeds& feeds) const {
    if (!call.folder) return calls_.empty() ? CallInputs() : readCalls(signature, {calls_.inputs}, host_)[0];
    auto inputAt = [&](size_t i) -> std::optional<OwnedTensor> {
      std::string path = format("{}/input_{}.npy", *call.folder, i);
      if (!call.folder->empty() && host_.entryAt(path) != Host::Entry::Missing) return readNpy(*host_.open(path));
      return i < signature.inputs.size() ? feeds.valueFor(signature.inputs[i].name) : std::nullopt;
    };
    CallInputs inputs{call.namesMethod ? format("{}={}", call.method, *call.folder) : *call.folder};
    while (std::optional<OwnedTensor> next = inputAt(inputs.tensors.size())) inputs.tensors.push_back(*std::move(next));
    adaptInputs(signature, inputs, host_);
    return inputs;
  }

  static std::span<const Tensor> runCall(Session& session, std::string_view method, const CallInputs& call) {
    try {
      return session.runOwned(method, call.tensors);
    } catch (Error& error) {
      if (!call.folder.empty()) error.notes.push_back("in the call " + call.folder);
      if (call.tensors.empty() && call.folder.empty()) error.notes.emplace_back("Give each with --input FILE.npy.");
      throw;
    }
  }

  RunRequest request_;
  LoadOptions load_{.threads = defaultThreadCount(host_)};
  bool allowsNativeCode_ = false;
  CallFiles calls_;
  std::map<std::string, std::string> feeds_;
  std::optional<std::string> outputFolder_;
};

}  // namespace

CommandInfo runCommand() { return {"run", "PROGRAM", "Run a .pte on inputs from files", makeCommand<RunCommand>}; }

}  // namespace ptec
