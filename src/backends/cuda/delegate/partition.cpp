// Runs a plan on the device. The first call with some sizes launches its dispatches one by one, the second captures
// them as a CUDA graph, and later ones replay that.
#include "backends/cuda/delegate/partition.h"

#include <ranges>

#include "backends/cuda/delegate/calls.h"
#include "drivers/nvrtc.h"
#include "support/checked.h"

namespace ptec::cuda {
namespace {

using namespace codegen;

class Partition final : public Delegate {
 public:
  Partition(Device& device, KernelPlan plan, const NamedData& weights) : device_(device), plan_(std::move(plan)) {
    Device::Use use(device);
    device.reserveArena(plan_.arenaBytes);
    for (const PlannedBuffer& buffer : plan_.buffers) {
      void* address = nullptr;
      if (buffer.weight) address = device.weight(plan_.weightKeys[*buffer.weight], weightOf(plan_, buffer, weights));
      addresses_.push_back(address);
    }
    // So that a missing library is reported at load.
    for (const Dispatch& dispatch : plan_.dispatches) {
      if (std::holds_alternative<Product>(dispatch.work)) device.cublas();
      if (std::holds_alternative<Convolution>(dispatch.work)) device.cudnn();
    }
    if (!plan_.kernels.empty()) module_ = device.make(driver_, "cuModuleLoadData", "cuModuleUnload", binary().c_str());
  }

  size_t inputCount() const override { return plan_.inputCount; }

  void run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer* observer) override {
    Frame frame(plan_, inputs, outputs);
    Device::Use use(device_);
    Schedule& schedule = scheduleFor(frame);
    for (size_t i = 0; i < inputs.size(); ++i) {
      MutableBytes bytes = inputs[i]->tensor.bytes();
      if (!bytes.empty())
        driver_.call("cuMemcpyHtoDAsync_v2", addresses_[i], bytes.data(), bytes.size(), device_.stream());
    }
    if (schedule.hasRun && !observer) {
      if (!schedule.graph) schedule.graph = capture(schedule, frame);
      driver_.call("cuGraphLaunch", schedule.graph.get(), device_.stream());
    } else {
      enqueue(schedule, frame, observer);
      schedule.hasRun = true;
    }
    for (size_t i = 0; i < outputs.size(); ++i) download(addresses_[plan_.outputs[i]], outputs[i]->tensor.bytes());
    download(device_.status(), {reinterpret_cast<uint8_t*>(&status_), sizeof(status_)});
    device_.synchronize();
    checkStatus(status_);
  }

 private:
  struct Schedule {
    /// Null for a dispatch with no elements.
    std::vector<Enqueue> dispatches;
    bool hasRun = false;
    Handle graph;
  };

  /// A binary also runs on later architectures with the same major version.
  std::string binary() const {
    for (const auto& [architecture, compiled] : std::views::reverse(plan_.binaries)) {
      if (architecture <= device_.architecture() && architecture / 10 == device_.architecture() / 10) return compiled;
    }
    return compileOnce(plan_.source(), device_.architecture());
  }

  void download(void* source, MutableBytes bytes) const {
    if (!bytes.empty()) driver_.call("cuMemcpyDtoHAsync_v2", bytes.data(), source, bytes.size(), device_.stream());
  }

  Schedule& scheduleFor(const Frame& frame) {
    constexpr size_t kMaxSchedules = 32;
    if (auto found = schedules_.find(frame.sizes()); found != schedules_.end()) return found->second;
    if (schedules_.size() == kMaxSchedules) schedules_.clear();
    for (size_t i = 0; i < addresses_.size(); ++i) {
      if (!plan_.buffers[i].weight) addresses_[i] = device_.arena() + plan_.buffers[i].offset;
    }
    Schedule schedule;
    for (const Dispatch& dispatch : plan_.dispatches) schedule.dispatches.push_back(prepare(dispatch, frame));
    return schedules_.emplace(frame.sizes(), std::move(schedule)).first->second;
  }

  Enqueue prepare(const Dispatch& dispatch, const Frame& frame) {
    if (const auto* launch = std::get_if<Launch>(&dispatch.work)) return prepareLaunch(dispatch, *launch, frame);
    auto countOf = [&](size_t position) {
      return frame[plan_.buffers[dispatch.buffers[position]].type.shape].product();
    };
    Operands operands{.dtype = plan_.buffers[dispatch.buffers[0]].type.dtype,
                      .allowsTf32 = plan_.allowsTf32,
                      .result = addresses_[dispatch.buffers[0]],
                      .left = addresses_[dispatch.buffers[1]],
                      .right = addresses_[dispatch.buffers[2]]};
    if (countOf(0) == 0) return nullptr;
    if (countOf(1) == 0)
      return [this, operands, bytes = countOf(0) * elementSize(operands.dtype)] { clear(operands.result, bytes); };
    if (const auto* product = std::get_if<Product>(&dispatch.work))
      return prepareProduct(device_, *product, frame, operands);
    return prepareConvolution(device_, std::get<Convolution>(dispatch.work), frame, operands);
  }

  Enqueue prepareLaunch(const Dispatch& dispatch, const Launch& launch, const Frame& frame) {
    int64_t rows = frame[launch.rows];
    int64_t columns = frame[launch.columns];
    if (rows == 0 || columns == 0) return nullptr;
    int64_t threadsPerRow = launch.lanes == 0 ? columns : launch.lanes;
    auto blocks = narrow<unsigned>(alignUp(rows * threadsPerRow, kBlockThreads) / kBlockThreads);
    void* function = nullptr;
    driver_.call("cuModuleGetFunction", &function, module_.get(), launch.kernel.c_str());
    return [=, this, arguments = frame.argumentsOf(dispatch, addresses_, device_.status())] {
      const void* parameters[] = {&arguments};
      driver_.call("cuLaunchKernel", function, blocks, 1U, 1U, unsigned{kBlockThreads}, 1U, 1U, 0U, device_.stream(),
                   parameters, nullptr);
    };
  }

  void clear(void* memory, size_t bytes) const {
    driver_.call("cuMemsetD8Async", memory, uint8_t{0}, bytes, device_.stream());
  }

  void enqueue(const Schedule& schedule, const Frame& frame, Observer* observer) const {
    clear(device_.status(), sizeof(status_));
    for (size_t i = 0; i < schedule.dispatches.size(); ++i) {
      if (schedule.dispatches[i]) schedule.dispatches[i]();
      if (!observer) continue;
      device_.synchronize();
      const Dispatch& dispatch = plan_.dispatches[i];
      observer->finishedStep(dispatch.label, frame[plan_.buffers[dispatch.buffers[0]].type.shape]);
    }
  }

  Handle capture(const Schedule& schedule, const Frame& frame) const {
    constexpr int kThreadLocal = 1;
    void* destroyer = driver_.find("cuGraphDestroy");
    void* graph = nullptr;
    driver_.call("cuStreamBeginCapture_v2", device_.stream(), kThreadLocal);
    std::exception_ptr failure;
    try {
      enqueue(schedule, frame, nullptr);
    } catch (...) {
      // The stream is of no use until its capture has ended.
      failure = std::current_exception();
    }
    int status = driver_.attempt("cuStreamEndCapture", device_.stream(), &graph);
    Handle owner = graph ? device_.adopt(graph, destroyer) : nullptr;
    if (failure) std::rethrow_exception(failure);
    driver_.check("cuStreamEndCapture", status);
    return device_.make(driver_, "cuGraphInstantiateWithFlags", "cuGraphExecDestroy", graph, 0ULL);
  }

  Device& device_;
  const Library& driver_ = device_.driver;
  KernelPlan plan_;
  Handle module_;
  std::vector<void*> addresses_;
  std::map<Frame::Sizes, Schedule> schedules_;
  int32_t status_ = 0;
};

class Loader final : public DelegateLoader {
 public:
  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    return std::make_unique<Partition>(device_, KernelPlan::parse(plan.blob.read().bytes()), weights);
  }

 private:
  Device device_;
};

}  // namespace

std::unique_ptr<DelegateLoader> openDevice() { return std::make_unique<Loader>(); }

}  // namespace ptec::cuda
