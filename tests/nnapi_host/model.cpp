#include <algorithm>
#include <cstring>

#include "call.h"

namespace host {

void Model::finish() {
  demand(!inputs.empty() && !outputs.empty(), "a model needs inputs and outputs");
  std::vector<bool> isKnown(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    isKnown[i] = operands[i].constant() != nullptr;
    demand(operands[i].kind != kChannelBytes || !operands[i].channelScales.empty(),
           "an operand lacks its channels' scales");
  }
  auto define = [&](uint32_t operand) {
    demand(!isKnown[operand], "an operand is more than one of a constant, an input and the result of one operation");
    isKnown[operand] = true;
  };
  std::ranges::for_each(inputs, define);
  for (uint32_t output : outputs)
    demand(!isKnown[output] && std::ranges::count(outputs, output) == 1,
           "an output is an input, a constant or another output");

  for (auto next = operations.begin(); next != operations.end(); ++next) {
    auto ready = std::find_if(next, operations.end(), [&](const Operation& operation) {
      return std::ranges::all_of(operation.inputs, [&](uint32_t input) { return static_cast<bool>(isKnown[input]); });
    });
    demand(ready != operations.end(), "an operation reads an operand that nothing writes, or there is a cycle");
    std::rotate(next, ready, ready + 1);
    define(next->outputs[0]);
    const Rule& rule = *ruleFor(next->code);
    try {
      Call call(*this, *next, nullptr);
      rule.apply(call);
    } catch (const Violation& violation) {
      throw Violation{violation.status, std::string(rule.name) + ": " + violation.rule};
    }
  }
  for (uint32_t output : outputs) demand(isKnown[output], "nothing writes an output");
  isFinished = true;
}

void Model::run(std::span<const void* const> inputData, std::span<void* const> outputData) const {
  Memory memory(operands.size());
  std::vector<int> readers(operands.size());
  for (const Operation& operation : operations) {
    for (uint32_t input : operation.inputs) ++readers[input];
  }
  for (uint32_t output : outputs) ++readers[output];

  for (size_t i = 0; i < inputs.size(); ++i) memory[inputs[i]] = realsOf(operands[inputs[i]], inputData[i]);
  for (const Operation& operation : operations) {
    Call call(*this, operation, &memory);
    ruleFor(operation.code)->apply(call);
    call.finish();
    for (uint32_t input : operation.inputs) {
      if (--readers[input] == 0) memory[input] = std::vector<float>();
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Operand& output = operands[outputs[i]];
    const std::vector<float>& reals = memory[outputs[i]];
    if (output.kind == kFloats) std::memcpy(outputData[i], reals.data(), output.byteCount());
    if (output.kind == kBytes)
      std::ranges::transform(reals, static_cast<uint8_t*>(outputData[i]),
                             [&](float real) { return byteOf(output, real); });
  }
}

}  // namespace host
