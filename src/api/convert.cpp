#include "api/convert.h"

#include <map>
#include <set>

#include "backends/xnnpack/target/target.h"
#include "ir/structure.h"

namespace ptec {
namespace {

constexpr std::string_view kBackends[] = {"xnnpack", "portable"};

void refuseUnboundedDims(const Method& method) {
  std::vector<std::string> dims = unboundedDims(method);
  if (dims.empty()) return;
  bool several = dims.size() > 1;
  fail(Code::Unsupported,
       "the dynamic dim{} {} {} no maximum, which planning memory needs; add {}, or --max-dim N for every such dim, or "
       "export with Dim(..., max=N)",
       several ? "s" : "", join(dims), several ? "have" : "has",
       join(dims, " ", [](const std::string& dim) { return format("--max-dim {}=N", dim); }));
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

void lower(Method& method, const ConvertOptions& options, Conversion& conversion) {
  auto run = [&](std::initializer_list<std::string_view> names) {
    for (std::string_view name : names) options.passManager.run(passNamed(name), method);
  };
  run({"cse", "simplify", "cse"});
  for (const Pass& pass : options.extraPasses) options.passManager.run(pass, method);
  auto delegate = [&](Method& m) {
    std::ranges::move(partition(*m.graph, options.targets), std::back_inserter(conversion.assignments));
  };
  if (!options.targets.empty()) options.passManager.run({"partition", "", delegate}, method);
  run({"decompose", "simplify"});
}

void findOwnOperators(const Graph& graph, FunctionRef<void(const Node&)> found) {
  for (const Node* node : graph.nodes) {
    if (node->op->has(NotStock)) found(*node);
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) findOwnOperators(*body, found);
  }
}

}  // namespace

std::span<const std::string_view> backendNames() { return kBackends; }

std::vector<const Target*> targetsOf(std::string_view backend) {
  if (backend == "xnnpack") return {&xnnpackTarget()};
  require(backend == "portable", Code::Usage, "there is no backend `{}`; the backends are {}", backend,
          join(kBackends));
  return {};
}

Conversion convert(Model& model, Sink& sink, const ConvertOptions& options) {
  shareState(model);
  functionalizeAll(model, options.passManager);
  Conversion conversion;
  std::set<std::string> ownOperators;
  Problems notStock;
  for (Method& method : model) {
    lower(method, options, conversion);
    findOwnOperators(*method.graph, [&](const Node& node) {
      ownOperators.insert(node.op->outName());
      Error error(Code::Unsupported,
                  format("the stock ExecuTorch runtime has no {}; drop --require-stock to run it on ptec's",
                         node.op->outName()));
      error.where = node.loc;
      notStock.add(std::move(error));
    });
  }
  if (options.requireStock) notStock.throwIfAny();
  conversion.ownOperators.assign(ownOperators.begin(), ownOperators.end());
  static_cast<WrittenProgram&>(conversion) = writeProgram(model, options.targets, sink, options);
  return conversion;
}

std::vector<LeftOut> leftOut(const Conversion& conversion) {
  std::vector<LeftOut> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> positions;
  for (const Assignment& call : conversion.assignments) {
    if (!call.target.empty()) continue;
    auto [found, isNew] = positions.try_emplace({call.op, call.reason}, groups.size());
    if (isNew) groups.push_back({call.op, call.reason, 0, call.loc});
    ++groups[found->second].count;
  }
  std::ranges::stable_sort(groups, std::greater(), &LeftOut::count);
  return groups;
}

}  // namespace ptec
