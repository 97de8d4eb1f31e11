// Runs a TorchScript file, traced or scripted, under the recorder.
#include "plugin.h"

#include <ATen/ops/empty.h>
#include <caffe2/serialize/read_adapter_interface.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/serialization/import.h>

#include "ptec/libtorch/recorder.h"

namespace ptec::libtorch {
namespace {

class MemoryReader final : public caffe2::serialize::ReadAdapterInterface {
 public:
  explicit MemoryReader(Bytes bytes) : bytes_(bytes) {}

  size_t size() const override { return bytes_.size(); }
  size_t read(uint64_t position, void* buffer, size_t count, const char* /*what*/) const override {
    if (position >= size()) return 0;
    count = std::min<uint64_t>(count, size() - position);
    std::memcpy(buffer, bytes_.data() + position, count);
    return count;
  }

 private:
  Bytes bytes_;
};

at::Tensor toLibTorch(const OwnedTensor& tensor) {
  at::Tensor copy = at::empty({tensor.sizes.begin(), tensor.sizes.end()}, static_cast<at::ScalarType>(tensor.dtype));
  std::ranges::copy(tensor.data.bytes(), static_cast<uint8_t*>(copy.data_ptr()));
  return copy;
}

/// Finds what running the method would hide, or fail on less clearly.
void checkOperators(const torch::jit::Block& block) {
  for (const torch::jit::Node* node : block.nodes()) {
    std::string_view name = node->kind().toQualString();
    require(name != "prim::tolist", Code::Unsupported,
            "the model reads a tensor's values with tolist(), but a recording keeps only the example's; compute with "
            "tensors, or export the model with torch.export");
    for (const torch::jit::Block* inner : node->blocks()) checkOperators(*inner);
  }
}

/// The arguments after `self`. Fails unless `given` tensors can stand for them.
std::vector<std::string> inputNamesOf(const c10::FunctionSchema& schema, size_t given) {
  std::vector<std::string> names;
  size_t needed = 0;
  for (const c10::Argument& argument : std::span(schema.arguments()).subspan(1)) {
    names.push_back(argument.name());
    if (!argument.default_value()) needed = names.size();
    require(names.size() > std::max(given, needed) || c10::TensorType::get()->isSubtypeOf(*argument.type()),
            Code::Unsupported, "the argument `{}` is a {}; wrap the model in one that takes only tensors",
            argument.name(), argument.type()->annotation_str());
  }
  require(needed <= given && given <= names.size(), Code::Input,
          "`{}` takes ({}), but the example has {} tensors; give an --input FILE.npy for each", schema.name(),
          join(names), given);
  return names;
}

std::vector<Recording> recordFile(const TorchScriptJob& job) {
  // The optimizer would fuse and fold calls differently from one run to the next.
  torch::jit::setGraphExecutorOptimize(false);
  torch::jit::Module module = torch::jit::load(std::make_shared<MemoryReader>(job.file), at::Device(at::kCPU));
  std::string name(job.method);
  torch::jit::Method method = module.get_method(module.find_method(name) ? name : "forward");
  std::shared_ptr<torch::jit::Graph> inlined = method.graph()->copy();
  torch::jit::Inline(*inlined);
  checkOperators(*inlined->block());

  Function function{[&](const Tensors& inputs) { return resultsOf(method({inputs.begin(), inputs.end()})); }};
  for (const auto& parameter : module.named_parameters())
    function.parameters.emplace_back(parameter.name, parameter.value);
  for (const auto& buffer : module.named_buffers()) function.buffers.emplace_back(buffer.name, buffer.value);
  std::vector<Tensors> examples;
  for (const std::vector<OwnedTensor>& example : job.examples) {
    function.inputNames = inputNamesOf(method.function().getSchema(), example.size());
    std::ranges::transform(example, std::back_inserter(examples.emplace_back()), toLibTorch);
  }
  return record(function, examples);
}

}  // namespace
}  // namespace ptec::libtorch

const char* ptec::ptecTorchVersion() { return PTEC_VERSION; }

void ptec::ptecRecordTorchScript(TorchScriptJob& job) {
  try {
    job.recordings = libtorch::recordFile(job);
  } catch (const Error& error) {
    job.error = error;
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const c10::Error*>(&error);
    job.error.emplace(Code::Format, ptec::format("LibTorch cannot load the file: {}",
                                                 trim(own ? own->what_without_backtrace() : error.what())));
  }
}
