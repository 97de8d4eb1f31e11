#include "backends/nnapi/delegate/backend.h"

#include "backends/nnapi/delegate/compilation.h"
#include "runtime/memory.h"

namespace ptec::nnapi {
namespace {

class NnapiDelegate final : public Delegate {
 public:
  NnapiDelegate(const DelegatePlan& plan, const NamedData& weights, MemoryBudget& budget)
      : envelope_(plan.blob.read().bytes()),
        budget_(budget),
        reordered_(envelope_.inputs.size() + envelope_.outputs.size()) {
    SerializedModel parts(envelope_.words);
    requireIntact(parts.inputs.size() == envelope_.inputs.size() && parts.outputs.size() == envelope_.outputs.size(),
                  "disagrees with its model about the inputs and outputs");
    for (const std::string& key : envelope_.weightKeys) {
      budget.spend(weights[key].size, "NNAPI's weights");
      weights_.push_back(weights[key].read().aligned(alignof(float)));
    }
  }

  size_t inputCount() const override { return envelope_.inputs.size(); }

  void run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer* /*observer*/) override {
    auto isFloat32 = [](const Slot* slot) { return slot->tensor.dtype == DType::F32; };
    requireIntact(inputs.size() == inputCount() && outputs.size() == envelope_.outputs.size() &&
                      std::ranges::all_of(inputs, isFloat32) && std::ranges::all_of(outputs, isFloat32),
                  "is called with the wrong tensors");
    compileFor(inputs);
    held_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& held = hold(inputs[i]->tensor, envelope_.inputs[i].order);
      if (held.data != inputs[i]->tensor.data) copyToOrder(inputs[i]->tensor, envelope_.inputs[i].order, held.data);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i]->resize(compilation_->outputSizes[i]);
      hold(outputs[i]->tensor, envelope_.outputs[i].order);
    }
    std::span<const Tensor> results = std::span(held_).subspan(inputs.size());
    compilation_->run(std::span(held_).first(inputs.size()), results);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (results[i].data != outputs[i]->tensor.data)
        copyFromOrder(results[i], envelope_.outputs[i].order, outputs[i]->tensor.data);
    }
  }

 private:
  void compileFor(std::span<Slot* const> inputs) {
    auto sizesOf = [](const Slot* slot) { return slot->tensor.sizes; };
    if (compilation_ && std::ranges::equal(inputs, compilation_->inputSizes, {}, sizesOf)) return;
    if (!library_) library_.emplace();
    std::vector<Dims> sizes;
    std::ranges::transform(inputs, std::back_inserter(sizes), sizesOf);
    compilation_.emplace(*library_, envelope_, weights_, std::move(sizes));
  }

  /// Adds to `held_` the memory that NNAPI will see for `tensor`: its own, unless NNAPI has another layout.
  const Tensor& hold(const Tensor& tensor, const Dims& order) {
    if (std::ranges::is_sorted(order)) return held_.emplace_back(tensor);
    Buffer& buffer = reordered_[held_.size()];
    if (size_t bytes = tensor.bytes().size(); buffer.size() < bytes) {
      budget_.spend(bytes - buffer.size(), "NNAPI's layouts");
      buffer = Buffer(bytes);
    }
    return held_.emplace_back(tensor.dtype, inMemoryOrder(tensor.sizes, order), buffer.data());
  }

  Envelope envelope_;
  MemoryBudget& budget_;
  std::vector<Blob> weights_;
  /// For the inputs and then the outputs.
  std::vector<Buffer> reordered_;
  std::vector<Tensor> held_;
  std::optional<Library> library_;
  std::optional<Compilation> compilation_;
};

class Loader final : public DelegateLoader {
 public:
  explicit Loader(const LoadContext& context) : budget_(context.budget) {}
  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    return std::make_unique<NnapiDelegate>(plan, weights, budget_);
  }

 private:
  MemoryBudget& budget_;
};

DelegateOutline outline(const DelegatePlan& plan) {
  Envelope envelope(plan.blob.read().bytes());
  DelegateOutline result{envelope.inputs.size()};
  SerializedModel model(envelope.words);
  for (const SerializedModel::Call& call : model.calls) {
    const Operation* known = std::ranges::find(kOperations, call.code, &Operation::code);
    result.operators.push_back(known != std::end(kOperations) ? std::string(known->name)
                                                              : format("operation {}", call.code));
  }
  return result;
}

}  // namespace
}  // namespace ptec::nnapi

ptec::Backend ptec::nnapiBackend() {
  return {nnapi::kBackendId, [](const LoadContext& context) { return std::make_unique<nnapi::Loader>(context); },
          nnapi::outline};
}
