// Running methods in every way that ptec can, for tests that compare those ways.
#pragma once

#include <random>

#include "ptec/service/convert.h"
#include "ptec/session/session.h"

namespace ptec {

using Tensors = std::vector<OwnedTensor>;
/// The inputs, or the outputs, of several calls in turn.
using Calls = std::vector<Tensors>;

/// The standard distributions differ between libraries, so a seed would not name one test.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  /// From `low` to `high`, both included.
  int64_t roll(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  bool flip() { return roll(0, 1) == 1; }
  /// Floats from -2 to 2 in steps of 1/64; integers and bools are 0 or 1.
  OwnedTensor tensor(DType dtype, const Dims& sizes);

 private:
  std::mt19937 engine_;
};

Method parseMethod(std::string_view text);
/// Each call picks its own sizes for the symbols.
Calls randomCalls(const Method& method, Dice& dice, int count);

Calls interpret(const Method& method, const Calls& calls);
/// Converts a copy of `method`, loads the program and runs it.
Calls convertAndRun(const Method& method, std::string_view backend, const Calls& calls);
/// Its two halves.
SourcePtr programOf(const Method& method, ConvertOptions options);
Calls runProgram(const SourcePtr& program, const Calls& calls, std::string_view method = "forward");
Calls runSession(Session session, const Calls& calls, std::string_view method = "forward");
/// The kernels less those that have a stock form, so that a program loaded with these runs the stock forms.
const OpTable& kernelsForStockForms();

void checkClose(const Calls& actual, const Calls& expected);

}  // namespace ptec
