#include "ptec/service/quantization_loss.h"

#include "ptec/compiler/passes/interpret.h"

namespace ptec {
namespace {

/// Roughly how many multiply-adds the interpreter's time on `sample` is worth.
double workOf(const Method& method, const Sample& sample) {
  std::map<std::string, int64_t> sizes;
  for (size_t i = 0, next = 0; i < method.inputs.size() && next < sample.size(); ++i) {
    if (method.inputs[i].role != Role::User) continue;
    const Shape& shape = method.graph->inputs[i]->type.shape;
    const Dims& given = sample[next++].sizes;
    for (int d = 0; d < std::min<int64_t>(given.size(), std::ssize(shape)); ++d) {
      if (std::optional<Affine> size = asAffine(shape[d]))
        sizes[size->symbol->text] = (given[d] - size->offset) / size->scale;
    }
  }
  auto sizeOf = [&](const Atom& symbol) { return Sym(sizes.try_emplace(symbol.text, symbol.range.max).first->second); };
  auto elementsOf = [&](const Value* value) {
    double count = 1;
    for (const Sym& size : value->type.shape) count *= static_cast<double>(size.substitute(sizeOf).upperBound());
    return count;
  };

  constexpr double kWorkPerElement = 50;
  double work = 0;
  method.graph->forEachNode([&](const Node& node) {
    node.forEachInput([&](const Value* input) { work += kWorkPerElement * elementsOf(input); });
    if (!node.is("ptec::linear") && !node.is("aten::convolution")) return;
    const Value* weight = node.input("weight");
    double rows = std::max(1.0, static_cast<double>(weight->type.size(0).upperBound()));
    work += elementsOf(node.result()) * elementsOf(weight) / rows;
  });
  return work;
}

std::string whyNotMeasure(const Method& method, const Sample* sample) {
  constexpr double kMostWork = 5e9;
  if (!sample) return "no example inputs were found";
  return workOf(method, *sample) > kMostWork ? "that would take long" : "";
}

}  // namespace

std::string QuantizationLoss::summary() const {
  if (!whyUnknown.empty()) return format("not measured, because {}; run `ptec verify`", whyUnknown);
  auto snrOf = [](const Output* output) { return output->difference.snrAgainst(output->difference.ordinary); };
  const Output* noisiest = nullptr;
  std::vector<std::string> parts;
  for (const Output& output : outputs) {
    const Difference& difference = output.difference;
    if (!difference.problem.empty()) {
      parts.push_back(format("in {}, {}", output.name, difference.problem));
    } else if (output.isInteger) {
      parts.push_back(format("{} of {} elements of {} change", difference.unequal, difference.count, output.name));
    } else if (difference.unequal > 0 && (!noisiest || snrOf(&output) < snrOf(noisiest))) {
      noisiest = &output;
    }
  }
  if (noisiest)
    parts.insert(parts.begin(), format("{:.1f} dB of signal to noise in {}", snrOf(noisiest), noisiest->name));
  if (parts.empty()) return format("no output changes on {}; run `ptec verify` on typical inputs", source);
  return format("{}, on {}", join(parts, "; "), source);
}

QuantizationLoss measureLoss(Method& method, const Sample* sample, FunctionRef<void()> quantizeIt) {
  QuantizationLoss loss{.method = method.name};
  // A figure is a courtesy: inputs that the model refuses must not stop its conversion.
  auto run = [&]() -> std::vector<OwnedTensor> {
    try {
      if (loss.whyUnknown.empty()) loss.whyUnknown = whyNotMeasure(method, sample);
      if (loss.whyUnknown.empty()) return Interpreter(method).run(*sample);
    } catch (const Error& error) {
      loss.whyUnknown = format("the model fails on its example ({})", error.message);
    }
    return {};
  };
  std::vector<OwnedTensor> before = run();
  quantizeIt();
  std::vector<OwnedTensor> after = run();
  for (const Output& output : method.outputs) {
    size_t i = loss.outputs.size();
    if (output.writes || i == after.size()) continue;
    bool isExact = !isFloat(after[i].dtype) && !isComplex(after[i].dtype);
    loss.outputs.push_back({output.name, isExact, compare(after[i].view(), before[i].view())});
  }
  return loss;
}

}  // namespace ptec
