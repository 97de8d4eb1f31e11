#include "compiler/export/pte/input_checks.h"

#include <set>

#include "support/checks.h"

namespace ptec::pte_writer {
namespace {

/// Reads a tensor of one element at index 1; see support/checks.h.
void addFailingCheck(InstructionBuilder& code, std::string_view message) {
  int64_t one = 1;
  ConstantPtr data = Constant::of(OwnedTensor::copyOf({DType::I64, {1}, &one}));
  Index vector = code.add(TensorValue{.type = data->type(), .data = data});
  Index unused = code.allocate(data->type());
  code.loc = checkLocation(message, nullptr);
  code.call("aten::index_select.out", {vector, code.integer(0), vector, unused, unused});
  code.loc = nullptr;
}

}  // namespace

void checkInputSizes(InstructionBuilder& code, const Indices& inputs) {
  std::vector<size_t> failures;
  auto compare = [&](std::string_view comparison, Index size, const Sym& bound) {
    Index holds = code.add(false);
    code.call(format("executorch_prim::{}.Scalar", comparison), {size, code.integer(bound), holds});
    failures.push_back(code.jumpUnless(holds));
  };
  std::set<std::string> readable;
  std::vector<std::pair<Index, Sym>> dependent;
  for (Index input : inputs) {
    Type type = code.tensor(input).type;
    if (type.isStatic()) continue;
    for (int dim = 0; dim < type.rank(); ++dim) {
      Index size = code.add(int64_t{0});
      code.call("aten::sym_size.int", {input, code.integer(dim), size});
      const Sym& wanted = type.shape[dim];
      std::optional<Affine> form = asAffine(wanted);
      bool definesSymbol = form && readable.insert(form->symbol->text).second;
      if (definesSymbol) {
        if (wanted.range().min > 0) compare("ge", size, wanted.range().min);
        compare("le", size, wanted.range().max);
      }
      if (!definesSymbol || form->scale != 1) dependent.emplace_back(size, wanted);
    }
  }
  for (const auto& [size, wanted] : dependent) {
    bool isReadable = true;
    wanted.forEachSymbol([&](const Atom& symbol) { isReadable &= readable.contains(symbol.text); });
    if (isReadable) compare("eq", size, wanted);
  }
  if (failures.empty()) return;

  size_t success = code.jump();
  for (size_t jump : failures) code.land(jump);
  addFailingCheck(code, "the inputs' sizes are as exported");
  code.land(success);
}

}  // namespace ptec::pte_writer
