#include "cpu/partition.h"

#include <map>

#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

/// Hands out the lowest gap that fits, which keeps a chain of layers in the same few cached blocks.
class FirstFit {
 public:
  uint64_t take(uint64_t bytes) {
    bytes = alignUp(checkedAdd<uint64_t>(bytes, kReadSlack), 64);
    uint64_t offset = 0;
    for (auto [start, end] : taken_) {
      if (start - offset >= bytes) break;
      offset = end;
    }
    peak = std::max(peak, taken_[offset] = checkedAdd(offset, bytes));
    return offset;
  }
  void release(uint64_t offset) { taken_.erase(offset); }

  uint64_t peak = 0;

 private:
  std::map<uint64_t, uint64_t> taken_;
};

void checkType(const Value& value, const Slot& slot) {
  using enum DataType;
  DType given = slot.type.dtype;
  bool fits = (value.dtype == F32 && given == DType::F32) || (value.dtype == F16 && given == DType::F16) ||
              (value.dtype == QInt8 && given == DType::I8) || (value.dtype == QUInt8 && given == DType::U8) ||
              ((value.dtype == Int32 || value.dtype == QInt32) && given == DType::I32);
  require(fits, Code::Format, "an XNNPACK graph is damaged: its {} is given as {}", EnumNameDataType(value.dtype),
          longName(given));
}

bool isWidenedIndex(const Value& value, const Slot& slot) {
  return value.dtype == DataType::Int32 && slot.type.dtype == DType::I64;
}

void inferSizes(const Graph& graph, std::span<Tensor> tensors) {
  for (const Node& node : graph.nodes) {
    Dims sizes = resultSizes(node, tensors);
    contiguousStrides(sizes);
    for (int output : node.outputs) tensors[output].sizes = sizes;
  }
}

}  // namespace

void Workspace::reserve(uint64_t bytes) {
  if (bytes <= memory_.size()) return;
  budget_.spend(bytes - memory_.size(), "XNNPACK's workspace");
  memory_ = LargeBuffer(bytes);
}

std::vector<Tensor> declaredTensors(const Graph& graph) {
  std::vector<Tensor> tensors;
  for (const Value& value : graph.values) tensors.push_back({DType::F32, value.sizes});
  inferSizes(graph, tensors);
  return tensors;
}

Partition::Partition(Graph graph, std::vector<StepPtr> steps, Workspace& workspace, MemoryBudget& budget)
    : graph_(std::move(graph)), steps_(std::move(steps)), workspace_(workspace), tensors_(declaredTensors(graph_)) {
  for (const Value& value : graph_.values) {
    storageOf_.push_back(storages_.size());
    storages_.push_back({static_cast<int>(storages_.size()), value.argument});
  }
  for (const Node& node : graph_.nodes) {
    if (!isAlias(node)) continue;
    const Value &input = graph_.values[node.inputs[0]], &output = graph_.values[node.output()];
    require(input.dtype == output.dtype && input.dtype != DataType::QDInt8 && !input.scaling.scales.data(),
            Code::Unsupported, "XNNPACK cannot reshape {} to {}", EnumNameDataType(input.dtype),
            EnumNameDataType(output.dtype));
    Storage& shared = storages_[storageOf_[node.output()] = storageOf_[node.inputs[0]]];
    if (shared.argument == Value::kInternal && !graph_.values[shared.value].contents) shared.argument = output.argument;
  }
  for (const StepPtr& step : steps_) {
    readConstants(step->inputs, budget);
    if (step->fallback) readConstants(step->fallback->inputs, budget);
  }
  readConstants(graph_.outputs, budget);
  // So that a file that was read into memory can leave it.
  for (Value& value : graph_.values) value.contents.reset();
}

void Partition::readConstants(std::span<const int> values, MemoryBudget& budget) {
  for (int value : values) {
    Storage& storage = storageOf(value);
    const std::optional<FileRange>& contents = graph_.values[storage.value].contents;
    if (!contents || storage.constant.data()) continue;
    budget.spend(contents->size, "weights");
    storage.constant = contents->read().aligned(sizeof(float));
  }
}

void Partition::takeInputSizes(std::span<Slot* const> inputs) {
  for (int index : graph_.inputs) {
    const Value& value = graph_.values[index];
    const Slot& slot = *inputs[value.argument];
    checkType(value, slot);
    // A number is declared with one dim.
    const Dims& sizes = slot.tensor.sizes.empty() && value.sizes == Dims{1} ? value.sizes : slot.tensor.sizes;
    if (sizes == tensors_[index].sizes) continue;
    check(sizes.size() == value.sizes.size(), "XNNPACK is given {} in place of {}", sizes, value.sizes);
    tensors_[index].sizes = sizes;
    isPrepared_ = false;
  }
}

void Partition::prepare() {
  schedule();
  // Planning the tensors alone first refuses absurd sizes before XNNPACK allocates anything for them.
  planMemory();
  for (Scheduled& entry : schedule_) entry.scratchBytes = entry.step->prepare(tensors_);
  planMemory();
  isPrepared_ = true;
}

void Partition::schedule() {
  schedule_.clear();
  std::vector<bool> isNeeded(storages_.size());
  for (int value : graph_.outputs) isNeeded[storageOf_[value]] = true;
  for (auto given = steps_.rbegin(); given != steps_.rend(); ++given) {
    Step* step = given->get();
    bool isWanted = std::ranges::any_of(step->outputs, [&](int value) { return isNeeded[storageOf_[value]]; });
    if (!isWanted || tensors_[step->outputs[0]].numel() == 0) continue;
    if (!step->fits(tensors_)) step = step->fallback.get();
    for (int value : step->inputs) isNeeded[storageOf_[value]] = true;
    schedule_.push_back({step});
  }
  std::ranges::reverse(schedule_);

  for (size_t i = 0; i < schedule_.size(); ++i) {
    for (int value : schedule_[i].step->outputs) storageOf(value).lastReader = i;
    for (int value : schedule_[i].step->inputs) storageOf(value).lastReader = i;
  }
  for (int value : graph_.outputs) storageOf(value).lastReader = schedule_.size();
}

void Partition::planMemory() {
  FirstFit memory;
  std::multimap<size_t, uint64_t> live;
  for (size_t i = 0; i < schedule_.size(); ++i) {
    Scheduled& entry = schedule_[i];
    for (int value : entry.step->outputs) {
      Storage& storage = storageOf(value);
      if (storage.argument != Value::kInternal) continue;
      storage.offset = memory.take(graph_.values[value].bytes(tensors_[value].sizes));
      live.emplace(storage.lastReader, storage.offset);
    }
    entry.scratchOffset = memory.take(entry.scratchBytes);
    memory.release(entry.scratchOffset);
    for (; !live.empty() && live.begin()->first <= i; live.erase(live.begin())) memory.release(live.begin()->second);
  }
  workspace_.reserve(memory.peak);
}

void Partition::sizeOutput(int value, Slot& slot) const {
  const Tensor& result = tensors_[value];
  if (!isWidenedIndex(graph_.values[value], slot)) checkType(graph_.values[value], slot);
  if (result.rank() == slot.tensor.rank()) return slot.resize(result.sizes);
  check(result.numel() == slot.tensor.numel(), "XNNPACK gives {} in place of {}", result.sizes, slot.tensor.sizes);
}

void Partition::finishOutput(int value, const Slot& slot) const {
  const Tensor& result = tensors_[value];
  if (isWidenedIndex(graph_.values[value], slot)) {
    for (int64_t i = result.numel() - 1; i >= 0; --i) slot.tensor.as<int64_t>()[i] = result.as<uint32_t>()[i];
  } else if (result.data != slot.tensor.data) {
    std::memmove(slot.tensor.data, result.data, slot.tensor.bytes().size());
  }
}

void Partition::run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer* observer) {
  size_t inputCount = graph_.inputCount();
  require(inputs.size() == inputCount && graph_.values[graph_.outputs.back()].argument < inputCount + outputs.size(),
          Code::Format, "an XNNPACK graph is damaged: it is called with too few arguments");
  auto argument = [&](size_t position) -> Slot& {
    return *(position < inputCount ? inputs[position] : outputs[position - inputCount]);
  };
  takeInputSizes(inputs);
  if (!isPrepared_) inferSizes(graph_, tensors_);
  for (int value : graph_.outputs) sizeOutput(value, argument(graph_.values[value].argument));
  if (!isPrepared_) prepare();

  for (size_t value = 0; value < tensors_.size(); ++value) {
    const Storage& storage = storages_[storageOf_[value]];
    tensors_[value].data = storage.constant.data()                ? const_cast<uint8_t*>(storage.constant.data())
                           : storage.argument == Value::kInternal ? workspace_.data() + storage.offset
                                                                  : argument(storage.argument).tensor.data;
  }
  for (const Scheduled& entry : schedule_) {
    entry.step->run(tensors_, workspace_.data() + entry.scratchOffset);
    if (observer) observer->finishedStep(entry.step->name, tensors_[entry.step->outputs[0]].sizes);
  }
  for (int value : graph_.outputs) finishOutput(value, argument(graph_.values[value].argument));
}

}  // namespace ptec::xnn::run
