#include <cstdlib>

#include "case_model.h"
#include "dialects.h"
#include "ir/text.h"
#include "random_network.h"
#include "testing.h"

namespace ptec {
namespace {

using codegen::Dialect;

/// NVRTC takes minutes over all the cases, and the C++ kernels have the same text, so it usually gets a part of them.
void checkOperators(Dialect dialect, bool varies) {
  int stride = dialect == Dialect::Cpu || std::getenv("PTEC_FULL") ? 1 : (varies ? 13 : 5);
  std::map<const OperatorCase*, size_t> positions;
  std::vector<SourcePtr> programs;
  auto convertCase = [&](const OperatorCase& each) {
    if (each.lineNumber % stride != 0) return std::string();
    Method method = std::move(CaseModel(each, varies).model[0]);
    // This changes no value, but an operator that only moves a few elements would not be delegated on its own.
    Builder b(*method.graph);
    for (Value*& output : method.graph->outputs) {
      if (output->type.rank() > 0) output = b[output].op("maximum", b[output]).value();
    }
    SourcePtr program = programOf(method, optionsFor(dialect));
    if (!plansOf(program).empty()) positions[&each] = programs.size(), programs.push_back(program);
    return std::string();
  };
  checkEachCase(convertCase, varies);
  CHECK(programs.size() > operatorCases().size() / stride / 2);

  std::vector<Backend> backends = compileTogether(dialect, programs);
  checkEachCase([&](const OperatorCase& each) {
    if (!positions.contains(&each)) return std::string();
    CaseModel call(each, varies);
    return call.mismatch(Session(programs[positions[&each]], {}, backends).run("forward", call.inputs));
  });
}

void checkNetworks(Dialect dialect, uint32_t count) {
  std::vector<SourcePtr> programs;
  for (uint32_t seed = 0; seed < count; ++seed) programs.push_back(programOf(randomNetwork(seed), optionsFor(dialect)));
  std::vector<Backend> backends = compileTogether(dialect, programs);
  for (uint32_t seed = 0; seed < count; ++seed) {
    Method method = randomNetwork(seed);
    method.graph->removeDeadNodes();
    INFO(format("seed {}:\n{}", seed, print(method, {.maxElements = 0})));
    Dice dice(seed);
    Calls calls = randomCalls(method, dice, 3);
    checkClose(runSession(Session(programs[seed], {}, backends), calls), interpret(method, calls));
  }
}

TEST_CASE("C++ kernels give PyTorch's answers") { checkOperators(Dialect::Cpu, false); }
TEST_CASE("C++ kernels with dynamic sizes give PyTorch's answers") { checkOperators(Dialect::Cpu, true); }
TEST_CASE("CUDA plans give PyTorch's answers") { checkOperators(Dialect::Cuda, false); }
TEST_CASE("CUDA plans with dynamic sizes give PyTorch's answers") { checkOperators(Dialect::Cuda, true); }

TEST_CASE("random networks give the interpreter's results as C++ kernels") { checkNetworks(Dialect::Cpu, 200); }
TEST_CASE("random networks give the interpreter's results as CUDA plans") { checkNetworks(Dialect::Cuda, 40); }

}  // namespace
}  // namespace ptec
