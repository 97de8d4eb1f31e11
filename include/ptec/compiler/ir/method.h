// A graph with its signature: what each input stands for, and where each output goes.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

enum class Role : uint8_t {
  User,
  Parameter,
  Buffer,
  Constant,
  /// A buffer that the method writes. It keeps its value between calls, and methods share it by name.
  State,
};

struct Input {
  /// "batch.ids" for a nested argument; the qualified name for a parameter or buffer.
  std::string name;
  Role role = Role::User;
  /// The value, or initial value, of anything but a user's input.
  ConstantPtr data;
  /// For state of which no element is read before it has been written, so that a file need not hold `data`.
  bool startsUnread = false;
};

struct Output {
  std::string name;
  /// The position of the input whose new value this is. Callers do not see such outputs.
  std::optional<size_t> writes;
  /// The model returns a Python number here. The graph holds it in a tensor of rank 0.
  bool isNumber = false;
};

struct Method {
  std::string name = "forward";
  std::unique_ptr<Graph> graph;
  /// One for each of the graph's inputs and outputs.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// How the user's inputs and outputs nest, as PyTorch's tree specifications.
  std::string inputNesting, outputNesting;
  /// The symbols of input sizes whose minimum of 0 is only PyTorch's default, which conversion may raise to 1.
  std::vector<std::string> defaultZeroMinima;
};

using Model = std::vector<Method>;

}  // namespace ptec
