#include "ptec/compiler/passes/passes.h"

#include "compiler/ir/verify.h"
#include "compiler/passes/halves.h"
#include "support/interruption.h"

namespace ptec {

void removeDeadCode(Method& method) { method.graph->removeDeadNodes(); }

std::span<const Pass> builtinPasses() {
  static const Pass kPasses[] = {
      {"functionalize", "expand composites, fold constants and remove in-place writes", functionalize},
      {"widen-halves", "compute in float32 between the operators of a 16-bit model", widenHalves},
      {"cse", "merge repeated calls", mergeCommonCalls},
      {"simplify", "merge reshapes, permutes and casts; fold scales and shifts into weights", simplify},
      {"route-experts", "run only the experts of a mixture that are routed to", routeExperts},
      {"block-attention", "compute long attention in blocks of queries", blockAttention},
      {"narrow-constants", "store widened constants in the dtype that they came in", keepConstantsNarrow},
      {"decompose", "expand the operators that are kept whole for backends", decompose},
      {"put-rows", "turn chains of scatters into writes that can be made in place", putRows},
      {"dce", "remove calls that nothing needs", removeDeadCode},
  };
  return kPasses;
}

const Pass& passNamed(std::string_view name) {
  std::span<const Pass> passes = builtinPasses();
  auto found = std::ranges::find(passes, name, &Pass::name);
  require(found != passes.end(), Code::Usage, "there is no pass `{}`; the passes are {}", name,
          join(passes, ", ", [](const Pass& pass) { return pass.name; }));
  return *found;
}

void PassManager::run(const Pass& pass, Method& method) const {
  checkForInterruption();
  if (before) before(pass, method);
  pass.run(method);
  if (after) after(pass, method);
  try {
    if (verifiesTypes) {
      verify(method);
    } else {
      verifyStructure(method);
    }
  } catch (Error& error) {
    error.code = Code::Internal;
    error.message = format("the pass `{}` left a broken graph: {}", pass.name, error.message);
    throw;
  }
}

}  // namespace ptec
