#include "ptec/service/convert.h"

#include <map>
#include <set>

#include "compiler/ir/structure.h"
#include "compiler/partition/decompose_refused.h"
#include "compiler/passes/halves.h"
#include "compiler/quantize/fuse.h"
#include "service/empty_inputs.h"

namespace ptec {
namespace {

void refuseUnboundedDims(const Method& method) {
  std::vector<std::string> dims = unboundedDims(method);
  if (dims.empty()) return;
  std::string subject = format("the dynamic dim {} has", dims[0]);
  if (dims.size() > 1) subject = format("the dynamic dims {} have", join(dims));
  std::string limits = join(dims, " ", [](const std::string& dim) { return format("--max-dim {}=N", dim); });
  fail(Code::Unsupported,
       "{} no maximum, which planning memory needs; add {}, or --max-dim N for every such dim, or export with "
       "Dim(..., max=N)",
       subject, limits);
}

/// Reports the unbounded dims of every method together with whatever functionalizing them refuses.
void functionalizeAll(Model& model, const PassManager& passes) {
  Problems problems;
  auto attempt = [&](FunctionRef<void()> step) {
    try {
      step();
    } catch (Error& error) {
      problems.add(std::move(error));
    }
  };
  for (Method& method : model) {
    attempt([&] { refuseUnboundedDims(method); });
    attempt([&] { passes.run(passNamed("functionalize"), method); });
  }
  problems.throwIfAny();
}

std::vector<GuessedBound> guessedBoundsOf(const Model& model) {
  std::vector<GuessedBound> bounds;
  for (const Method& method : model) {
    method.graph->forEachNode([&](const Node& node) {
      if (!node.is(kDefineSize) || node.args().string("guessed_for").empty()) return;
      std::string size(node.args().string("guessed_for"));
      bounds.push_back({std::move(size), node.args().sym("symbol").upperBound(), node.loc});
    });
  }
  return bounds;
}

QuantizationLoss quantizeAndMeasure(Method& method, const ConvertOptions& options, Recipe& recipe) {
  const Sample* sample = nullptr;
  if (auto example = options.examples.find(method.name); example != options.examples.end()) sample = &example->second;
  if (recipe.mode == Quantization::Int8) {
    auto samples = options.calibration.find(method.name);
    calibrate(method, samples == options.calibration.end() ? std::span<const Sample>() : samples->second, recipe);
    sample = &samples->second.front();
  }
  QuantizationLoss loss = measureLoss(method, sample, [&] { quantize(method, recipe); });
  loss.source = recipe.mode == Quantization::Int8 ? "the first calibration call" : "the archive's example";
  return loss;
}

void applyQuantization(Method& method, const ConvertOptions& options, Conversion& conversion) {
  if (conversion.recipe.mode != Quantization::None)
    conversion.losses.push_back(quantizeAndMeasure(method, options, conversion.recipe));
  fuseQuantized(method);
  mergeCommonCalls(method);
}

/// So that a target can tell which of the method's inputs and outputs a partition has.
void nameValuesAsPorts(Method& method) {
  for (size_t i = 0; i < method.outputs.size(); ++i) {
    if (!method.outputs[i].writes) method.graph->outputs[i]->name = method.outputs[i].name;
  }
  for (size_t i = 0; i < method.inputs.size(); ++i) method.graph->inputs[i]->name = method.inputs[i].name;
}

/// An accelerator would need a round trip for each turn, so these loops are only for the CPU.
void addSavingLoops(Method& method, const ConvertOptions& options, const PassManager& passes) {
  if (!std::ranges::all_of(options.targets, &Target::isStock)) return;
  // Calibration needs a range for every expert, including those to which no sample is routed.
  if (options.quantization != Quantization::Int8) passes.run(passNamed("route-experts"), method);
  passes.run(passNamed("block-attention"), method);
}

/// The steps that decide which nodes the targets are offered. The user's hooks do not see this trial.
void expandOnTrial(Method& method, const ConvertOptions& options) {
  functionalize(method);
  addSavingLoops(method, options, PassManager());
  decomposeRefused(*method.graph, options.targets);
}

void lowerMethod(Method& method, const ConvertOptions& options, Conversion& conversion) {
  Recipe& recipe = conversion.recipe;
  addSavingLoops(method, options, options.passManager);
  optimize(method, options.passManager, options.targets);
  for (const Pass& pass : options.extraPasses) options.passManager.run(pass, method);
  bool wasQuantized = isQuantized(method);
  require(!wasQuantized || recipe.mode == Quantization::None, Code::Unsupported,
          "the model is quantized already; convert it without --quantize");
  if (wasQuantized || recipe.mode != Quantization::None) {
    options.passManager.run({"quantize", "", [&](Method& m) { applyQuantization(m, options, conversion); }}, method);
  }
  options.passManager.run(passNamed("narrow-constants"), method);
  auto delegate = [&](Method& m) {
    if (std::ranges::any_of(options.targets, &Target::needsPortNames)) nameValuesAsPorts(m);
    std::ranges::move(partition(*m.graph, options.targets), std::back_inserter(conversion.assignments));
  };
  if (!options.targets.empty()) options.passManager.run({"partition", "", delegate}, method);
  for (std::string_view name : {"decompose", "simplify", "put-rows"}) options.passManager.run(passNamed(name), method);
  options.passManager.run({"narrow-kernel-weights", "", keepKernelWeightsNarrow}, method);
}

/// Finds the operators and backends that the stock runtime lacks.
void findOwnParts(const Graph& graph, Targets targets, FunctionRef<void(const std::string&, const Loc&)> found) {
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) {
      std::string backend(node->args().string("backend"));
      auto target = std::ranges::find(targets, backend, &Target::id);
      if (target != targets.end() && !(*target)->isStock()) found(backend, node->loc);
      continue;
    }
    if (node->op->has(NotStock)) found(node->op->outName(), node->loc);
    for (const auto& body : node->bodies) findOwnParts(*body, targets, found);
  }
}

std::vector<LeftOut> groupRefusals(const Conversion& conversion, FunctionRef<bool(const Assignment&)> isWanted) {
  std::vector<LeftOut> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> positions;
  for (const Assignment& call : conversion.assignments) {
    if (!isWanted(call)) continue;
    auto [found, isNew] = positions.try_emplace({call.op, call.reason}, groups.size());
    if (isNew) groups.push_back({call.op, call.reason, 0, call.loc});
    ++groups[found->second].count;
  }
  std::ranges::stable_sort(groups, std::greater(), &LeftOut::count);
  return groups;
}

}  // namespace

void ConvertOptions::takeExamples(std::span<const ModelFile> files, const Model& model) {
  if (quantization == Quantization::None || quantization == Quantization::Int8) return;
  // Otherwise it is not plain which file a method came from.
  if (files.size() != 1 && files.size() != model.size()) return;
  for (size_t i = 0; i < model.size(); ++i) {
    const std::string& name = model[i].name;
    try {
      Sample example = exampleInputs(files[files.size() == 1 ? 0 : i].source, name);
      if (!example.empty()) examples[name] = std::move(example);
    } catch (const Error&) {
      examples.erase(name);  // The program does not depend on an example, even one that cannot be read.
    }
  }
}

void optimize(Method& method, const PassManager& passes, Targets targets) {
  passes.run(passNamed("widen-halves"), method);
  // This comes early so that the parts are optimised too: layers that share a mask then prepare it once.
  passes.run({"decompose-refused", "", [&](Method& m) { decomposeRefused(*m.graph, targets); }}, method);
  for (std::string_view name : {"cse", "simplify", "cse"}) passes.run(passNamed(name), method);
}

Conversion lower(Model& model, const ConvertOptions& options) {
  Conversion conversion{.recipe = {options.quantization, options.quantizationExcludes}};
  if (options.quantization != Quantization::None && !options.targets.empty()) {
    Refusal refusal = options.targets[0]->refusesQuantization();
    require(refusal.empty(), Code::Unsupported, "{}", refusal);
  }
  checkExclusions(model, conversion.recipe);
  shareState(model);
  for (Method& method : model)
    excludeCostlyEmptyInputs(method, options.targets, [&](Method& trial) { expandOnTrial(trial, options); });
  functionalizeAll(model, options.passManager);
  widenCaches(model);
  conversion.guessedBounds = guessedBoundsOf(model);
  for (const Target* target : options.targets) target->checkOptions(model);
  std::set<std::string> ownOperators;
  Problems notStock;
  for (Method& method : model) {
    lowerMethod(method, options, conversion);
    findOwnParts(*method.graph, options.targets, [&](const std::string& part, const Loc& where) {
      ownOperators.insert(part);
      Error error(Code::Unsupported,
                  format("the stock ExecuTorch runtime has no {}; drop --require-stock to run it on ptec's", part));
      error.where = where;
      notStock.add(std::move(error));
    });
  }
  if (options.requireStock) notStock.throwIfAny();
  conversion.ownOperators.assign(ownOperators.begin(), ownOperators.end());
  return conversion;
}

Conversion convert(Model& model, Sink& sink, const ConvertOptions& options) {
  Conversion conversion = lower(model, options);
  const Recipe& recipe = conversion.recipe;
  WriteOptions writing = static_cast<const WriteOptions&>(options);
  if (recipe.mode != Quantization::None) writing.attachments[std::string(kRecipeKey)] = recipe.toJson();
  static_cast<WrittenProgram&>(conversion) = writeProgram(model, options.targets, sink, writing);
  return conversion;
}

std::vector<LeftOut> leftOut(const Conversion& conversion) {
  return groupRefusals(conversion, [](const Assignment& call) { return call.target.empty(); });
}

std::vector<LeftOut> passedOn(const Conversion& conversion) {
  return groupRefusals(conversion, [](const Assignment& call) { return !call.target.empty() && !call.reason.empty(); });
}

}  // namespace ptec
