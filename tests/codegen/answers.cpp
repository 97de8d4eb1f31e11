#include <cstdlib>
#include <set>

#include "case_model.h"
#include "dialects.h"
#include "ptec/compiler/ir/text.h"
#include "random_network.h"
#include "testing.h"

namespace ptec {
namespace {

using codegen::Dialect;

/// NVRTC takes minutes over all the cases, and the C++ kernels have the same text. So CUDA usually gets only those that
/// add something: an operator that is recorded or, with dynamic sizes, one that a recorded operator is lowered to.
bool addsOperator(std::set<const Op*>& seen, const CaseModel& call, bool varies) {
  size_t before = seen.size();
  if (!varies) seen.insert(call.source.op);
  call.model[0].graph->forEachNode([&](const Node& node) { seen.insert(node.op); });
  return seen.size() > before;
}

void checkOperators(Dialect dialect, bool varies) {
  bool takesAll = dialect == Dialect::Cpu || std::getenv("PTEC_FULL");
  std::set<const Op*> seen;
  std::map<const OperatorCase*, size_t> positions;
  std::vector<SourcePtr> programs;
  std::vector<std::string> refused = checkEachCase([&](const OperatorCase& each) {
    CaseModel call(each, varies);
    call.addArithmetic();
    SourcePtr program = programOf(call.model[0], optionsFor(dialect));
    if (!plansOf(program).empty() && (takesAll || addsOperator(seen, call, varies))) {
      positions[&each] = programs.size();
      programs.push_back(program);
    }
    return std::string();
  });
  checkExpected(varies ? "refused-dynamic" : "refused", refused);
  // The unit tests have the exact list for CUDA, whose generator the C++ kernels share.
  REQUIRE(programs.size() > (takesAll ? operatorCases().size() / 2 : 0));

  std::vector<Backend> backends = compileTogether(dialect, programs);
  refused = checkEachCase([&](const OperatorCase& each) {
    if (!positions.contains(&each)) return std::string();
    CaseModel call(each, varies);
    return call.mismatch(Session(programs[positions[&each]], {}, backends).run("forward", call.inputs));
  });
  CHECK_MESSAGE(refused.empty(), join(refused, "\n"));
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
