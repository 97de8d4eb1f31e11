#include <cmath>
#include <numeric>

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/output_folder.h"

namespace ptec {
namespace {

std::string elementText(const Tensor& tensor, int64_t index) {
  if (tensor.dtype == DType::Bool) return *static_cast<const uint8_t*>(tensor.at(index)) != 0 ? "True" : "False";
  double real = 0;
  int64_t whole = 0;
  convertElements(tensor.dtype, tensor.at(index), 1, DType::F64, &real, 1);
  if (isFloat(tensor.dtype)) return format("{:.5g}", real);
  convertElements(tensor.dtype, tensor.at(index), 1, DType::I64, &whole, 1);
  return format("{}", whole);
}

/// The first elements; then the largest entries of a vector of scores, or the range of anything else that is long.
void printTensor(Host& host, std::string_view name, const Tensor& tensor) {
  constexpr int64_t kShown = 8, kRanked = 5;
  int64_t count = tensor.numel();
  std::vector<int64_t> order(std::min(count, kShown));
  std::iota(order.begin(), order.end(), 0);
  print(host, "{}: {} = [{}{}]", name, tensor, join(order, ", ", [&](int64_t i) { return elementText(tensor, i); }),
        count > kShown ? ", ..." : "");
  if (count <= kShown || !isFloat(tensor.dtype)) return;
  double low = INFINITY, high = -INFINITY;
  int64_t nans = 0;
  std::vector<std::pair<double, int64_t>> best;
  for (int64_t start = 0; start < count; start += 1024) {
    std::array<double, 1024> block;
    int64_t length = std::min<int64_t>(count - start, block.size());
    convertElements(tensor.dtype, tensor.at(start), 1, DType::F64, block.data(), length);
    for (int64_t i = 0; i < length; ++i) {
      nans += std::isnan(block[i]) ? 1 : 0;
      low = std::min(low, block[i]);
      high = std::max(high, block[i]);
      if (count == tensor.size(-1) && !std::isnan(block[i])) best.emplace_back(-block[i], start + i);
    }
  }
  std::ranges::sort(best);
  best.resize(std::min<size_t>(best.size(), kRanked));
  std::string top =
      join(best, ", ", [](const auto& entry) { return format("#{} ({:.5g})", entry.second, -entry.first); });
  print(host, "  {}{}", best.empty() ? format("from {:.5g} to {:.5g}", low, high) : "largest: " + top,
        nans > 0 ? format("; {} are NaN", nans) : "");
}

void run(const Arguments& arguments, Host& host) {
  Session session = loadSession(arguments.operands()[0], arguments, host);
  std::string method = chosenMethod(session, arguments);
  const MethodMetadata& signature = session.signature(method);
  std::vector<CallInputs> calls = readCalls(signature, arguments, host);
  if (calls.empty()) calls.emplace_back();

  // Nothing is written until every call has succeeded.
  std::vector<std::vector<OwnedTensor>> results;
  for (const CallInputs& call : calls) {
    std::span<const Tensor> outputs;
    try {
      outputs = session.run(method, viewsOf(call.tensors));
    } catch (Error& error) {
      if (!call.folder.empty()) error.notes.push_back("in the call " + call.folder);
      if (call.tensors.empty() && call.folder.empty()) error.notes.emplace_back("Give each with --input FILE.npy.");
      throw;
    }
    if (calls.size() > 1) print(host, "Call {}", results.size());
    std::vector<OwnedTensor>& kept = results.emplace_back();
    for (size_t i = 0; i < outputs.size(); ++i) {
      printTensor(host, signature.outputs[i].name, outputs[i]);
      if (arguments.has("--output-dir")) kept.push_back(OwnedTensor::copyOf(outputs[i]));
    }
  }
  if (arguments.has("--output-dir")) saveOutputs(host, arguments.required("--output-dir"), results);
}

constexpr Option kRunOptions[] = {
    kInputOption,  kCallOption,       {"--output-dir", "OUT", "write call K's outputs as OUT/call_K/output_I.npy"},
    kMethodOption, kThreadsOption,    kDataOption,
    kMemoryOption, kNativeCodeOption,
};

}  // namespace

Command runCommand() { return {"run", "PROGRAM", "Run a .pte on inputs from files", kRunOptions, run}; }

}  // namespace ptec
