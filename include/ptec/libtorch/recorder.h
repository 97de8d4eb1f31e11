// Records the operators that a function calls, by standing at the top of LibTorch's dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

#include "ptec/compiler/import/recording.h"

namespace ptec::libtorch {

using Tensors = std::vector<at::Tensor>;
using Results = Tree<at::Tensor>;

constexpr std::string_view kQuantizedAdvice = "convert the float model, and quantize it with --quantize";

struct Function {
  std::function<Results(const Tensors&)> run;
  /// Any other tensor that it uses becomes a constant.
  std::vector<std::pair<std::string, at::Tensor>> parameters, buffers;
  /// "input_0" and so on, for as many as are missing.
  std::vector<std::string> inputNames;
};

/// One recording for each example. The examples, parameters and buffers end as they began.
std::vector<Recording> record(const Function& function, std::span<const Tensors> examples);

/// The tensors in tuples, lists and dicts. None counts as an empty tuple.
Results resultsOf(const c10::IValue& value);

}  // namespace ptec::libtorch
