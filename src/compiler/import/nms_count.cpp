// The part of `GraphReader` that corrects the number of boxes that NMS keeps.
//
// torchvision tells the exporter that there are at least two, and the archive asserts it. Eager PyTorch makes no such
// demand, and most detectors find nothing in some images.
#include "compiler/import/graph_reader.h"

namespace ptec {
namespace {

constexpr int64_t kClaimedBoxes = 2;

}  // namespace

void GraphReader::allowFewBoxes(Json kept) {
  Type type = recordedTypes({kept})[0];
  const Atom* count = type.rank() == 1 ? type.shape[0].atom() : nullptr;
  if (count && count->range.min == kClaimedBoxes) symbols_.waiveMinimum(count->text);
}

bool GraphReader::claimsSeveralBoxes(const Arg& condition) const {
  const Node* test = condition.is<Operand*>() ? asValue(condition.as<Operand*>())->from("ptec::python") : nullptr;
  if (!test) return false;
  Args call = test->args();
  if (call.string("function") != "ge" || !call.arg("a").is<Sym>() || !call.arg("b").is<Sym>()) return false;
  const Atom* count = call.sym("a").atom();
  return count && symbols_.hasWaivedMinimum(count->text) && call.sym("b") == kClaimedBoxes;
}

}  // namespace ptec
