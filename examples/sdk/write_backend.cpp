// A backend that runs `neg` and `abs`. Its target makes a blob at conversion, and its delegate runs that blob.
#include <cmath>

#include "floats.h"

using namespace ptec;

namespace {

constexpr std::string_view kId = "SignBackend";
enum Opcode : uint8_t { Negate, Absolute };

/// The blob has an opcode and a register for each node, and then a register for each output. The inputs fill the
/// first registers, and each node the next.
class SignTarget final : public Target {
  std::string_view id() const override { return kId; }

  Refusal refuses(const Node& node) const override {
    if (!node.is("aten::neg") && !node.is("aten::abs")) return "it only changes signs";
    return node.result()->type.dtype == DType::F32 && !node.input()->constant ? "" : "it takes float32 activations";
  }

  CompiledPartition compile(const Graph& partition) const override {
    Values registers = partition.inputs;
    require(registers.size() + partition.nodes.size() <= UINT8_MAX, Code::Unsupported, "there are too few registers");
    auto registerOf = [&](Value* value) { return uint8_t(std::ranges::find(registers, value) - registers.begin()); };
    std::vector<uint8_t> blob{uint8_t(registers.size()), uint8_t(partition.nodes.size())};
    for (const Node* node : partition.nodes) {
      blob.insert(blob.end(), {node->is("aten::neg") ? Negate : Absolute, registerOf(node->input())});
      registers.push_back(node->result());
    }
    std::ranges::transform(partition.outputs, std::back_inserter(blob), registerOf);
    return {blob};
  }
};

class SignDelegate final : public Delegate {
 public:
  explicit SignDelegate(Bytes blob) : blob_(blob.begin(), blob.end()) {}

 private:
  size_t inputCount() const override { return blob_.at(0); }

  void run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer*) override {
    std::vector<std::pair<Dims, std::vector<float>>> registers;
    for (const Slot* input : inputs) registers.emplace_back(input->tensor.sizes, elementsOf(input->tensor));
    size_t at = 2;
    for (int node = 0; node < blob_.at(1); ++node, at += 2) {
      auto result = registers.at(blob_.at(at + 1));
      for (float& x : result.second) x = blob_[at] == Negate ? -x : std::abs(x);
      registers.push_back(std::move(result));
    }
    for (Slot* output : outputs) {
      const auto& [sizes, elements] = registers.at(blob_.at(at++));
      output->resize(sizes);
      std::ranges::copy(elements, output->tensor.as<float>());
    }
  }

  std::vector<uint8_t> blob_;
};

class SignLoader final : public DelegateLoader {
  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData&) override {
    return std::make_unique<SignDelegate>(plan.blob.read().bytes());
  }
};

}  // namespace

int main() {
  Tracer tracer(allOps());
  Traced x = tracer.input("x", {DType::F32, {2}});
  Method method = tracer.finish(-x.op("abs") * x);

  // Earlier targets choose first, so XNNPACK gets only the product.
  SignTarget target;
  ConvertOptions options;
  options.targets.insert(options.targets.begin(), &target);
  SourcePtr program = convertInMemory(std::move(method), options);

  int loaders = 0;
  std::vector<Backend> backends(builtinBackends().begin(), builtinBackends().end());
  backends.push_back({kId, [&](const LoadContext&) { return ++loaders, std::make_unique<SignLoader>(); }});
  Session session(program, {}, backends);
  OwnedTensor input = floats({2}, {3, -2});
  std::vector<float> output = elementsOf(session.run("forward", std::array{input.view()})[0]);
  return loaders == 1 && output == std::vector<float>{-9, 4} ? 0 : 1;
}
