// Decides which roundings to 16-bit floats a program must keep.
//
// The builder spells each 16-bit operator as widenings to float32, the operator, and a rounding. Most of those
// roundings only add noise, and the answer is closer to the exact one without them. Some are part of the answer.
#pragma once

#include <unordered_set>

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// A cast from float32 to a 16-bit float, and one back.
bool isRounding(const Node& node);
bool isWidening(const Node& node);
/// Whether the node rearranges floats without changing any, so that it gives the same before and after a rounding.
bool rearrangesFloats(const Node& node);

/// The analysis of one graph, without its bodies. Its use counts must be up to date.
class Roundings {
 public:
  explicit Roundings(const Graph& graph);

  /// Whether the readers of a rounding may have its input instead.
  bool mayDrop(const Node& rounding) const;
  /// Whether a widening must give rounded values even so, because a float32 output shows their every digit.
  bool showsDigits(const Node& widening) const { return shown_.contains(widening.result()); }
  /// Whether an output is `value`, or `value` rearranged.
  bool isReturned(const Value* value) const { return returned_.contains(value); }
  /// The operand that masks the scores of a softmax, if `sum` adds the two.
  Value* softmaxMaskOf(const Node& sum) const;

 private:
  using ValueSet = std::unordered_set<const Value*>;

  void followLayers(const Graph& graph);
  void followReaders(const Graph& graph);
  bool inspects(const Node& reader, const Value* input) const;
  bool isWrittenCast(const Node& widening) const;

  std::unordered_map<const Value*, std::vector<const Node*>> readers_;
  /// For a value that is computed from 16-bit floats, their dtype.
  std::unordered_map<const Value*, DType> sources_;
  /// What depends on a 16-bit layer. Its last digits depend on the order of a sum, so no two programs agree on them.
  ValueSet noisy_;
  /// What is compared, ranked or cut to an integer, where a last digit changes the result by a whole step.
  ValueSet inspected_;
  /// What is inspected or returned before any noise reaches it, and so can be the very bits that PyTorch has.
  ValueSet exact_;
  ValueSet shown_, returned_, entersSoftmax_;
};

}  // namespace ptec
