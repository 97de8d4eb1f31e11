#include "session/describe.h"

#include <set>

#include "session/json_parts.h"
#include "session/stock_release.h"

namespace ptec {
namespace {

using Kind = InstructionPlan::Kind;
using Counts = std::map<std::string, int64_t>;

/// An instruction as a node of the data-flow graph.
struct Step {
  const InstructionPlan* plan;
  std::string name;
  /// Values.
  std::vector<int> reads, writes;
  /// The instructions, and the method's inputs, whose results it reads.
  std::set<size_t> sources, inputs;
  /// The operators inside a delegate.
  std::vector<std::string> inner;
};

/// How many of a call's arguments come before its outs. An unknown operator is taken to have one.
size_t kernelInputCount(const std::string& name, const std::vector<int>& args) {
  if (const Op* op = findKernel(name)) return std::min(kernelArgumentCount(*op), args.size());
  return args.size() < 2 ? 0 : args.size() - 2;
}

Step stepOf(const MethodPlan& method, const InstructionPlan& plan, std::span<const Backend> backends) {
  Step step{&plan};
  std::vector<int> args = plan.args;
  size_t inputCount = 1;
  if (plan.kind == Kind::Kernel) {
    step.name = method.operators[plan.target];
    if (isPrimitive(step.name) && !args.empty()) {
      inputCount = args.size() - 1;
      std::swap(args[std::min(primitiveResultPosition(step.name), inputCount)], args.back());
    } else {
      inputCount = kernelInputCount(step.name, args);
      if (args.size() > inputCount + 1) args.pop_back();
    }
  } else if (plan.kind == Kind::Delegate) {
    const DelegatePlan& delegate = method.delegates[plan.target];
    const Backend* backend = findBackend(backends, delegate.id);
    DelegateOutline outline{std::max<size_t>(args.size(), 1) - 1};
    if (backend && backend->outline) outline = backend->outline(delegate);
    step.name = delegate.id;
    step.inner = std::move(outline.operators);
    inputCount = outline.inputCount;
  } else {
    step.name = plan.kind == Kind::Move ? "move" : (plan.kind == Kind::JumpFalse ? "jump" : "free");
  }
  for (size_t i = 0; i < args.size(); ++i) {
    const auto* list = std::get_if<ListPlan>(&method.values[args[i]]);
    for (int value : list ? list->items : std::vector{args[i]}) {
      if (value != ListPlan::kNone) (i < inputCount ? step.reads : step.writes).push_back(value);
    }
  }
  return step;
}

struct MethodFacts {
  MethodFacts(const MethodPlan& plan, bool hasMetadata, std::span<const Backend> backends) : plan(plan) {
    for (const InstructionPlan& instruction : plan.instructions) {
      const Step& step = steps.emplace_back(stepOf(plan, instruction, backends));
      if (instruction.kind == Kind::Kernel) ++kernels[step.name];
      if (instruction.kind == Kind::Delegate) ++delegates[step.name];
      for (const std::string& name : step.inner) ++delegated[name];
    }
    for (size_t arena = 1; arena < plan.arenaSizes.size(); ++arena) {
      (hasMetadata && arena == kStateArena ? stateBytes : arenaBytes) += plan.arenaSizes[arena];
    }
    connect();
  }

  /// A reshape is a second value on the same bytes, so tensors in an arena are known by their place.
  std::pair<int64_t, uint64_t> placeOf(int value) const {
    const TensorPlan* tensor = plan.tensor(value);
    return tensor && tensor->arena != 0 ? std::pair<int64_t, uint64_t>(tensor->arena, tensor->offset)
                                        : std::pair<int64_t, uint64_t>(0, value);
  }

  void connect() {
    // Inputs count down from -1.
    std::map<std::pair<int64_t, uint64_t>, int64_t> writers;
    for (int64_t i = 0; i < std::ssize(plan.inputs); ++i) writers[placeOf(plan.inputs[i])] = -1 - i;
    auto link = [&](Step& reader) {
      for (int value : reader.reads) {
        auto found = writers.find(placeOf(value));
        if (found == writers.end()) continue;
        found->second < 0 ? reader.inputs.insert(-1 - found->second) : reader.sources.insert(found->second);
      }
    };
    for (int64_t i = 0; i < std::ssize(steps); ++i) {
      link(steps[i]);
      for (int value : steps[i].writes) writers[placeOf(value)] = i;
    }
    for (int value : plan.outputs) link(outputs.emplace_back(Step{.reads = {value}}));
  }

  const MethodPlan& plan;
  std::vector<Step> steps, outputs;
  Counts kernels, delegates, delegated;
  uint64_t arenaBytes = 0, stateBytes = 0;
};

int64_t total(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return sum;
}

struct ProgramFacts {
  ProgramFacts(const SourcePtr& source, std::span<const Backend> backends)
      : file(source), missing(missingParts(file, backends)) {
    for (const MethodPlan& plan : file.methods) {
      const MethodFacts& method = methods.emplace_back(plan, file.hasMetadata, backends);
      for (const auto& [name, count] : method.kernels) kernels[name] += count;
      for (const auto& [name, count] : method.delegates) delegates[name] += count;
    }
    for (const auto& [name, count] : kernels) {
      if (const Op* op = findKernel(name); op && op->has(NotStock)) notStock.push_back(name);
    }
    for (const auto& [id, count] : delegates) {
      if (const Backend* backend = findBackend(backends, id); backend && !backend->isStock) notStock.push_back(id);
    }
  }

  std::string_view runtime() const { return !missing.empty() ? "other" : (notStock.empty() ? "any" : "ptec"); }

  StockRelease oldestRelease() const {
    std::vector<std::string> allKernels;
    std::vector<DelegatePlan> allDelegates;
    for (const MethodPlan& plan : file.methods) {
      allKernels.insert(allKernels.end(), plan.operators.begin(), plan.operators.end());
      allDelegates.insert(allDelegates.end(), plan.delegates.begin(), plan.delegates.end());
    }
    return oldestStockRelease(allKernels, allDelegates);
  }

  ProgramFile file;
  std::vector<MethodFacts> methods;
  Counts kernels, delegates;
  std::vector<std::string> missing, notStock;
};

void writeCounts(JsonWriter& out, const Counts& counts) {
  out.object([&] {
    for (const auto& [name, count] : counts) out.field(name, count);
  });
}

void writeNames(JsonWriter& out, const Counts& counts) {
  out.array(counts, [&](const auto& entry) { out.value(entry.first); });
}

void writeSources(JsonWriter& out, const Step& step) {
  out.key("reads_instructions").array(step.sources);
  out.key("reads_inputs").array(step.inputs);
}

void writeStep(JsonWriter& out, const MethodPlan& method, const Step& step) {
  constexpr std::array kKinds{"kernel", "delegate", "move", "jump", "free"};
  out.field("kind", kKinds[static_cast<size_t>(step.plan->kind)]);
  out.field("name", step.name);
  writeSources(out, step);
  out.key("results").array(step.writes, [&](int value) {
    const TensorPlan* tensor = method.tensor(value);
    out.value(tensor ? format("{}{}", longName(tensor->dtype), tensor->sizes) : "number");
  });
  if (step.plan->kind == Kind::Delegate) out.key("operators").array(step.inner);
  if (step.plan->kind == Kind::JumpFalse) out.field("target", step.plan->target);
  writeLocation(out, step.plan->where);
}

void writeMethod(JsonWriter& out, const MethodFacts& method) {
  const MethodMetadata& signature = method.plan.signature;
  out.field("name", signature.name);
  out.key("inputs").objects(signature.inputs, [&](const Port& port) { writePort(out, port); });
  out.key("outputs").objects(signature.outputs, [&](const Port& port) {
    writePort(out, port);
    writeSources(out, method.outputs[&port - signature.outputs.data()]);
  });
  out.field("input_nesting", method.plan.inputNesting);
  out.field("output_nesting", method.plan.outputNesting);
  out.key("state").array(signature.state);
  out.field("state_bytes", method.stateBytes);
  out.field("arena_bytes", method.arenaBytes);
  out.field("kernel_calls", total(method.kernels));
  out.field("delegate_calls", total(method.delegates));
  writeCounts(out.key("kernel_operators"), method.kernels);
  writeCounts(out.key("delegated_operators"), method.delegated);
  out.key("instructions").objects(method.steps, [&](const Step& step) { writeStep(out, method.plan, step); });
}

/// The most frequent first.
std::string countsText(const Counts& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int64_t>::second);
  return join(sorted, "", [](const auto& entry) { return format("    {:5}  {}\n", entry.second, entry.first); });
}

std::string methodText(const MethodFacts& method) {
  const MethodMetadata& signature = method.plan.signature;
  std::string text = format("\nMethod {}\n", signature.name);
  for (const Port& port : signature.inputs) {
    text += format("  input   {}: {}{}\n", port.name, describeType(port.type), port.mutated ? ", mutated" : "");
  }
  for (const Port& port : signature.outputs) text += format("  output  {}: {}\n", port.name, describeType(port.type));
  if (!signature.state.empty())
    text += format("  state   {} in {}\n", formatBytes(method.stateBytes), join(signature.state));
  text += format("  memory  {} planned for tensors outside delegates\n", formatBytes(method.arenaBytes));
  auto calls = [](int64_t count) { return format("{} call{}", count, count == 1 ? "" : "s"); };
  for (const auto& [id, count] : method.delegates) text += format("  {} of {}\n", calls(count), id);
  text += countsText(method.delegated);
  return text + format("  {} of kernels\n{}", calls(total(method.kernels)), countsText(method.kernels));
}

}  // namespace

std::string describeProgramAsJson(const SourcePtr& source, std::span<const Backend> backends) {
  ProgramFacts facts(source, backends);
  JsonWriter out;
  out.object([&] {
    out.field("kind", "program");
    out.field("bytes", source->size());
    out.field("written_by_ptec", facts.file.hasMetadata);
    out.field("runtime", facts.runtime());
    if (facts.runtime() == "any") out.field("oldest_executorch", facts.oldestRelease().version);
    out.key("not_in_stock_runtime").array(facts.notStock);
    out.key("not_in_this_runtime").array(facts.missing);
    writeNames(out.key("operators"), facts.kernels);
    writeNames(out.key("delegates"), facts.delegates);
    out.field("kernel_calls", total(facts.kernels));
    out.field("delegate_calls", total(facts.delegates));
    out.key("methods").objects(facts.methods, [&](const MethodFacts& method) { writeMethod(out, method); });
  });
  return out.text();
}

std::string describeProgram(const SourcePtr& source, std::span<const Backend> backends) {
  ProgramFacts facts(source, backends);
  std::string text = format("{}: a program of {}\n", source->name(), formatBytes(source->size()));
  if (!facts.missing.empty()) {
    text += format("Does not run here; it needs {}\n", join(facts.missing));
  } else if (!facts.notStock.empty()) {
    text += format("Runs only on ptec's runtime, because it needs {}\n", join(facts.notStock));
  } else {
    text += format("Runs on ptec's runtime and on {}\n", facts.oldestRelease().describe());
  }
  for (const MethodFacts& method : facts.methods) text += methodText(method);
  text.pop_back();
  return text;
}

}  // namespace ptec
