#include "backends/nnapi/delegate/compilation.h"

#include "support/checked.h"

namespace ptec::nnapi {
namespace {

uint32_t countOf(SerializedModel::Words words) { return static_cast<uint32_t>(words.size()); }

}  // namespace

Compilation::Compilation(const Library& library, const Envelope& envelope, std::span<const Blob> weights,
                         std::vector<Dims> inputs)
    : inputSizes(std::move(inputs)), library_(library), envelope_(envelope), words_(envelope.words) {
  resolveSizes();
  buildModel(weights);
  compilation_ = library.make("Compilation_create", "Compilation_free", model_.get());
  library.call("Compilation_setPreference", compilation_.get(), envelope.preference);
  library.call("Compilation_finish", compilation_.get());
}

void Compilation::resolveSizes() {
  std::map<std::string, int64_t> symbols;
  for (size_t i = 0; i < inputSizes.size(); ++i) {
    const Shape& shape = envelope_.inputs[i].shape;
    auto fits = [&](const Sym& size, int64_t given) {
      if (size.isConstant()) return size == given;
      symbols.try_emplace(size.atom()->text, given);
      return symbols.at(size.atom()->text) == given;
    };
    require(std::ranges::equal(shape, inputSizes[i], fits), Code::Shape, "NNAPI's input {} must be {}, not {}", i,
            toString(shape), inputSizes[i]);
  }
  auto resolve = [&](const Sym& size) {
    return size.substitute([&](const Atom& symbol) -> Sym { return symbols.at(symbol.text); }).fixed();
  };
  for (const auto& [position, value] : envelope_.varyingWords) words_[position] = narrow<int32_t>(resolve(value));
  for (const Envelope::Port& output : envelope_.outputs) {
    outputSizes.emplace_back();
    for (const Sym& size : output.shape) outputSizes.back().push_back(resolve(size));
  }
}

void Compilation::buildModel(std::span<const Blob> weights) {
  SerializedModel parts(words_);
  model_ = library_.make("Model_create", "Model_free");
  void* model = model_.get();
  for (const auto& [code, dims, scale, zeroPoint] : parts.operands) {
    OperandType type{code, countOf(dims), dims.empty() ? nullptr : dims.data(), scale, zeroPoint};
    library_.call("Model_addOperand", model, &type);
  }
  for (const auto& [operand, where] : envelope_.channelScales) {
    const Blob& data = weights[where.weight];
    ChannelScales scales{where.dim, narrow<uint32_t>(data.size() / sizeof(float)),
                         reinterpret_cast<const float*>(data.data())};
    library_.call("Model_setOperandSymmPerChannelQuantParams", model, narrow<int32_t>(operand), &scales);
  }
  for (const auto& [operand, isInBuffer, length, payload] : parts.values) {
    requireIntact(!isInBuffer || payload[0] < weights.size(), "names a weight that it lacks");
    Bytes bytes = isInBuffer ? weights[payload[0]].slice(payload[1], payload[2]).bytes()
                             : Bytes(reinterpret_cast<const uint8_t*>(payload.data()), length);
    library_.call("Model_setOperandValue", model, operand, bytes.data(), bytes.size());
  }
  for (const auto& [code, inputs, outputs] : parts.calls)
    library_.call("Model_addOperation", model, code, countOf(inputs), inputs.data(), countOf(outputs), outputs.data());
  library_.call("Model_identifyInputsAndOutputs", model, countOf(parts.inputs), parts.inputs.data(),
                countOf(parts.outputs), parts.outputs.data());
  // Feature level 1 has no such call. Relaxing is only a permission, so it can be left out there.
  if (envelope_.relaxesFloat32 && envelope_.featureLevel > 1)
    library_.call("Model_relaxComputationFloat32toFloat16", model, /*allow=*/true);
  library_.call("Model_finish", model);
}

void Compilation::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  constexpr int kComputesInThisThread = 3;
  Handle execution = library_.make("Execution_create", "Execution_free", compilation_.get());
  auto bind = [&](const char* function, std::span<const Tensor> tensors) {
    const OperandType* asDeclared = nullptr;
    for (int32_t i = 0; i < std::ssize(tensors); ++i)
      library_.call(function, execution.get(), i, asDeclared, tensors[i].data, tensors[i].bytes().size());
  };
  bind("Execution_setInput", inputs);
  bind("Execution_setOutput", outputs);
  if (envelope_.featureLevel >= kComputesInThisThread) return library_.call("Execution_compute", execution.get());
  Handle event = library_.make("Execution_startCompute", "Event_free", execution.get());
  library_.call("Event_wait", event.get());
}

}  // namespace ptec::nnapi
