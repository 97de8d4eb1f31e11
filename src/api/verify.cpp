#include "api/verify.h"

#include "api/convert.h"
#include "passes/interpret.h"
#include "quantize/fuse.h"
#include "runtime/program_file.h"
#include "support/json.h"

namespace ptec {
namespace {

using Layer = Verification::Layer;

std::string keyOf(const Location& loc) { return format("{} {}", loc.node, loc); }

/// The model as conversion has it before quantizing and partitioning.
Method optimized(const Method& original) {
  Method method = functionalized(original);
  optimize(method, {});
  return method;
}

/// Keeps the results of each node's last instruction.
class ProgramTrace final : public Observer {
 public:
  struct Entry {
    std::vector<OwnedTensor> results;
    bool isDelegated = false;
  };

  void finishedInstruction(size_t, std::string_view name, const Loc& where, std::span<Slot* const> results) override {
    if (!where || results.empty()) return;
    Entry& entry = entries[keyOf(*where)] = {{}, name.find("::") == std::string_view::npos};
    for (const Slot* result : results) entry.results.push_back(OwnedTensor::copyOf(result->tensor));
  }

  std::unordered_map<std::string, Entry> entries;
};

/// Runs `calls` again on both sides, and compares them node by node in the last.
std::optional<Layer> findDivergence(const Method& original, Session& session, std::span<const VerifyCall> calls,
                                    const VerifyOptions& options) {
  Interpreter interpreter(optimized(original));
  session.resetState();
  for (const VerifyCall& call : calls.first(calls.size() - 1)) {
    session.run(original.name, viewsOf(call.inputs));
    interpreter.run(call.inputs);
  }
  ProgramTrace trace;
  session.run(original.name, viewsOf(calls.back().inputs), &trace);

  // The two sides need not split a node into the same steps, so it agrees if any pair of their results does.
  std::vector<std::string> order;
  std::unordered_map<std::string, Layer> closest;
  interpreter.observer = [&](const Value& value, OwnedTensor& tensor) {
    const Loc& loc = value.producer ? value.producer->loc : nullptr;
    auto entry = loc ? trace.entries.find(keyOf(*loc)) : trace.entries.end();
    if (entry == trace.entries.end()) return;
    for (const OwnedTensor& result : entry->second.results) {
      if (result.dtype != tensor.dtype || result.sizes != tensor.sizes) continue;
      Difference difference = compare(result.view(), tensor.view());
      if (difference.problem.empty() && difference.share <= options.tolerance.value_or(defaultTolerance(tensor.dtype)))
        difference = {};
      auto [known, isNew] = closest.try_emplace(entry->first, loc, difference, entry->second.isDelegated);
      if (isNew) order.push_back(entry->first);
      if (difference.problem.empty() && difference.share <= known->second.difference.share)
        known->second.difference = difference;
    }
  };
  interpreter.run(calls.back().inputs);
  for (const std::string& key : order) {
    const Layer& layer = closest.at(key);
    if (layer.difference.share > 0 || !layer.difference.problem.empty()) return layer;
  }
  return std::nullopt;
}

/// Each layer's result is put right after it is measured, so that no layer is blamed for those before it.
std::vector<Layer> findWorstLayers(const Method& original, const Recipe& recipe, const VerifyCall& call) {
  constexpr size_t kReported = 5;
  Method method = optimized(original);
  std::unordered_map<std::string, std::optional<OwnedTensor>> exact;
  method.graph->forEachNode([&](const Node& node) {
    if (node.op->find("weight") >= 0 && !node.is("aten::native_layer_norm"))
      exact[node.result()->name = format("layer {}", exact.size())];
  });
  Interpreter floats(method);
  floats.observer = [&](const Value& value, OwnedTensor& tensor) {
    if (auto found = exact.find(value.name); found != exact.end() && !found->second) found->second = tensor;
  };
  floats.run(call.inputs);

  quantize(method, recipe);
  std::vector<Layer> layers;
  Interpreter quantized(method);
  quantized.observer = [&](const Value& value, OwnedTensor& tensor) {
    auto found = exact.find(value.name);
    if (found == exact.end() || !found->second || !value.producer || found->second->sizes != tensor.sizes) return;
    Difference difference = compare(tensor.view(), found->second->view());
    if (difference.largest > 0) layers.push_back({value.producer->loc, difference});
    tensor = *std::exchange(found->second, std::nullopt);
  };
  quantized.run(call.inputs);
  std::ranges::stable_sort(layers, {}, [](const Layer& layer) { return layer.difference.snr; });
  layers.resize(std::min(layers.size(), kReported));
  return layers;
}

void writeDifference(JsonWriter& out, const Difference& difference) {
  out.field("problem", difference.problem);
  out.field("largest_error", difference.largest);
  out.field("relative_error", difference.share);
  out.field("snr_db", difference.snr);
}

void writeLayer(JsonWriter& out, const Layer& layer) {
  out.field("location", layer.loc ? toString(*layer.loc) : "");
  out.field("module", layer.loc ? layer.loc->module : "");
  out.field("delegated", layer.isDelegated);
  writeDifference(out, layer.difference);
}

}  // namespace

bool Verification::passed() const { return std::ranges::all_of(outputs, &Output::matches); }

std::string Verification::toJson() const {
  JsonWriter out;
  out.object([&] {
    out.field("passed", passed());
    out.field("quantized", isQuantized);
    out.key("outputs").objects(outputs, [&](const Output& output) {
      out.field("call", output.call);
      out.field("name", output.name);
      out.field("reference", output.hasExpected ? "expected" : "graph");
      out.field("matches", output.matches);
      writeDifference(out, output.difference);
    });
    if (firstDivergence) out.key("first_divergence").object([&] { writeLayer(out, *firstDivergence); });
    out.key("worst_layers").objects(worstLayers, [&](const Layer& layer) { writeLayer(out, layer); });
  });
  return out.text();
}

Verification verify(const Method& original, const SourcePtr& program, Session& session,
                    std::span<const VerifyCall> calls, const VerifyOptions& options) {
  require(
      !calls.empty(), Code::Input,
      "there is nothing to verify on: the model was saved without example inputs; give some with --call or --input");
  ProgramFile file(program);
  Recipe recipe =
      file.namedData.contains(kRecipeKey) ? Recipe::parse(file.namedData[kRecipeKey].read().text()) : Recipe();
  Verification verification{.isQuantized = recipe.mode != Quantization::None || isQuantized(functionalized(original))};

  std::optional<Interpreter> interpreter;
  if (std::ranges::any_of(calls, [](const VerifyCall& call) { return call.expected.empty(); }))
    interpreter.emplace(original);
  session.resetState();
  for (size_t k = 0; k < calls.size(); ++k) {
    std::span<const Tensor> actual = session.run(original.name, viewsOf(calls[k].inputs));
    // The interpreter takes every call, to keep its state in step.
    std::vector<OwnedTensor> expected = interpreter ? interpreter->run(calls[k].inputs) : std::vector<OwnedTensor>();
    if (!calls[k].expected.empty()) expected = calls[k].expected;
    require(actual.size() == expected.size(), Code::Mismatch,
            "the program gives {} outputs, but {} are expected; was it converted from this model?", actual.size(),
            expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      Difference difference = compare(actual[i], expected[i].view());
      bool isClose = verification.isQuantized && !options.tolerance
                         ? difference.snr >= options.minSnr
                         : difference.share <= options.tolerance.value_or(defaultTolerance(actual[i].dtype));
      verification.outputs.push_back({k, session.signature(original.name).outputs[i].name, !calls[k].expected.empty(),
                                      difference, isClose && difference.problem.empty()});
    }
  }

  auto failed = std::ranges::find(verification.outputs, false, &Verification::Output::matches);
  if (recipe.mode != Quantization::None) verification.worstLayers = findWorstLayers(original, recipe, calls[0]);
  if (failed != verification.outputs.end() && !verification.isQuantized)
    verification.firstDivergence = findDivergence(original, session, calls.first(failed->call + 1), options);
  return verification;
}

}  // namespace ptec
