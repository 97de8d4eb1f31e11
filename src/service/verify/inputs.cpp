#include "service/verify/inputs.h"

#include <cmath>
#include <map>
#include <random>

#include "support/complex.h"

namespace ptec {
namespace {

/// What a tensor holds, in one call or in several.
struct Contents {
  void add(const OwnedTensor& tensor) {
    for (double value : doublesOf(tensor.view())) {
      ++count;
      if (std::isfinite(value)) finite.add({.count = 1, .mean = value});
    }
  }
  bool isAllFinite() const { return finite.count == count; }
  /// Nothing but zeros, infinities and NaN, none of which tells one weight from another.
  bool isBlank() const { return finite.power() == 0; }
  bool isFlat() const { return count > 0 && finite.variance == 0 && (count > 1 || isBlank()); }

  double count = 0;
  Spread finite;
};

bool needsReplacing(const OwnedTensor& input) {
  Contents contents;
  contents.add(input);
  return isFloat(partType(input.dtype)) && (contents.isFlat() || !contents.isAllFinite());
}

/// The standard distributions differ between libraries, and a verdict must not.
OwnedTensor randomLike(const OwnedTensor& tensor, double low, std::minstd_rand& engine) {
  constexpr uint32_t kSteps = 1 << 20;
  std::vector<double> values(tensor.sizes.product() * partCount(tensor.dtype));
  for (double& value : values) value = low + (1 - low) * (static_cast<double>(engine() % kSteps) + 0.5) / kSteps;
  Buffer elements(byteCount(tensor.dtype, tensor.sizes));
  convertElements(DType::F64, values.data(), 1, partType(tensor.dtype), elements.data(), std::ssize(values));
  return {tensor.dtype, tensor.sizes, std::move(elements)};
}

void reviewInputs(std::span<const VerifyCall> calls, const MethodMetadata& signature, Verification& report) {
  std::vector<std::string> flat, oneSize;
  bool areAllBlank = !signature.inputs.empty();
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Port& port = signature.inputs[i];
    Contents contents;
    for (const VerifyCall& call : calls) contents.add(call.inputs[i]);
    areAllBlank &= (isFloat(partType(port.type.dtype)) || contents.count == 0) && contents.isBlank();
    if (contents.isFlat() && port.type.rank() > 0) flat.push_back(port.name);
    auto hasFirstSize = [&](const VerifyCall& call) { return call.inputs[i].sizes == calls[0].inputs[i].sizes; };
    if (!port.type.isStatic() && std::ranges::all_of(calls, hasFirstSize)) oneSize.push_back(port.name);
  }
  if (areAllBlank) {
    report.blindSpots.emplace_back("the inputs hold nothing but zeros, infinities and NaN");
  } else if (!flat.empty()) {
    report.notes.push_back(format("inputs with one value throughout prove little: {}", join(flat)));
  }
  if (!oneSize.empty()) report.notes.push_back(format("inputs whose size can vary had only one: {}", join(oneSize)));
}

void reviewResults(Verification& report) {
  struct Seen {
    double count = 0;
    Spread ordinary;
  };
  std::map<std::string, Seen> floats;
  bool showsSomething = false;
  for (const Verification::Result& result : report.results) {
    showsSomething |= result.isInteger ? result.difference.count > 0 : result.difference.ordinary.power() > 0;
    showsSomething |= result.difference.giants > 0;
    if (result.isInteger) continue;
    Seen& seen = floats[format("the {} {}", result.kind, result.name)];
    seen.count += static_cast<double>(result.difference.count);
    seen.ordinary.add(result.difference.ordinary);
  }
  for (const auto& [name, seen] : floats) {
    if (seen.count > 0 && seen.ordinary.count == 0) report.blindSpots.push_back(name + " is never finite");
  }
  if (!showsSomething && report.blindSpots.empty())
    report.blindSpots.emplace_back("the model gives nothing but zeros, infinities and NaN for these inputs");
}

}  // namespace

std::vector<VerifyCall> callsInPlaceOf(const std::vector<OwnedTensor>& example) {
  std::vector<VerifyCall> calls;
  if (std::ranges::none_of(example, needsReplacing)) return calls;
  std::minstd_rand engine(1);  // NOLINT(bugprone-random-generator-seed): a verdict has to repeat
  // Positive values suit roots and logarithms. Negative ones show what activations do, but must not cancel in sums.
  for (double low : {0.0, -0.5}) {
    VerifyCall call{.inputs = example, .source = format("generated inputs from {:g} to 1", low)};
    for (OwnedTensor& input : call.inputs) {
      if (needsReplacing(input)) input = randomLike(input, low, engine);
    }
    calls.push_back(std::move(call));
  }
  return calls;
}

void findBlindSpots(std::span<const VerifyCall> calls, const MethodMetadata& signature, Verification& report) {
  reviewInputs(calls, signature, report);
  reviewResults(report);
}

}  // namespace ptec
