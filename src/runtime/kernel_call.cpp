#include <utility>

#include "ops/complex_calls.h"
#include "runtime/action.h"

namespace ptec {
namespace {

enum class TensorChange : uint8_t { None, Address, Shape };

/// Notices when the shape or the address of any of some tensors has changed.
class TensorWatch {
 public:
  void add(const Variable& variable) { watched_.emplace_back(&variable, variable.tensor); }
  /// The greatest since the last time.
  TensorChange change() {
    TensorChange greatest = TensorChange::None;
    for (auto& [variable, seen] : watched_) {
      variable->requireReadable();
      bool keptShape = seen.sizes == variable->tensor.sizes;
      if (keptShape && seen.data == variable->tensor.data) continue;
      seen = variable->tensor;
      greatest = std::max(greatest, keptShape ? TensorChange::Address : TensorChange::Shape);
    }
    return greatest;
  }

  /// How many of them a write to `result` could reach.
  ptrdiff_t reachedBy(const Variable& result) const {
    return std::ranges::count_if(watched_, [&](const auto& each) { return result.overlaps(each.second.bytes()); });
  }

 private:
  std::vector<std::pair<const Variable*, Tensor>> watched_;
};

bool isSameNumber(const Arg& a, const Arg& b) {
  if (a.is<Sym>()) return b.is<Sym>() && a.as<Sym>() == b.as<Sym>();
  return a.is<bool>() == b.is<bool>() && !b.is<Sym>() &&
         std::bit_cast<uint64_t>(a.number()) == std::bit_cast<uint64_t>(b.number());
}

/// Keeps its arguments between calls, and infers again only when a shape or a number among them has changed.
class KernelCall final : public Action {
 public:
  KernelCall(const Op& op, bool inPlace, std::span<const int> indices, ValueTable& values)
      : op_(op), inPlace_(inPlace), values_(values) {
    size_t count = kernelArgumentCount(op);
    size_t outs = op.returnsList ? 1 : op.resultCount;
    if (inPlace) outs = 0;
    require(indices.size() == count + outs + 1, Code::Format, "the file is damaged: {} takes {} values, not {}",
            op.outName(), count + outs + 1, indices.size());
    indices_.assign(indices.begin(), indices.begin() + static_cast<ptrdiff_t>(count));
    for (int index : indices_) watch(index);
    for (int index : inPlace ? indices.first(1) : indices.subspan(count, outs)) {
      const ListPlan* list = op.returnsList ? values.list(index) : nullptr;
      for (int item : list ? list->items : std::vector{index}) addResult(item);
    }
    gatherArguments();
  }

  void run(KernelContext& context, Observer* /*observer*/) override {
    for (Slot* result : results_) static_cast<Variable*>(result)->requireWritable();
    if (numbersChanged()) gatherArguments();
    // If a check below throws, the next call starts over.
    bool wasPrepared = std::exchange(isPrepared_, false);
    TensorChange change = std::max(argumentWatch_.change(), resultWatch_.change());
    if (!wasPrepared || change == TensorChange::Shape) inferResults();
    if (!wasPrepared || change != TensorChange::None) {
      require(writesApart(), Code::Format,
              "the file is damaged: a result of {} shares memory with another of its tensors", op_.name);
    }
    isPrepared_ = true;
    runKernel({op_, args_}, results_, context);
    resultWatch_.change();  // The kernel may have sized them by the data.
  }

  std::span<Slot* const> results() const override { return results_; }

 private:
  void watch(int index) {
    if (index == ListPlan::kNone) return;
    if (values_.isTensor(index)) argumentWatch_.add(values_.tensor(index));
    if (values_.isNumber(index)) numbers_.emplace_back(&values_.number(index), values_.number(index));
    if (const ListPlan* list = values_.list(index)) {
      for (int item : list->items) watch(item);
    }
  }

  void addResult(int index) {
    require(index != ListPlan::kNone && std::ranges::count(results_, &values_.tensor(index)) == 0, Code::Format,
            "the file is damaged: {} has no tensor of its own for each result", op_.outName());
    results_.push_back(&values_.output(index));
    resultWatch_.add(values_.tensor(index));
  }

  bool numbersChanged() {
    bool any = false;
    for (auto& [current, seen] : numbers_) {
      if (isSameNumber(*current, seen)) continue;
      seen = *current;
      any = true;
    }
    if (any) args_.clear();
    return args_.empty();
  }

  void gatherArguments() {
    isPrepared_ = false;
    std::vector<Arg> args;
    for (int index : indices_) args.push_back(values_.argument(index));
    if (op_.has(DtypeFromOut)) args.emplace(args.begin() + op_.find("dtype"), results_[0]->type.dtype);
    op_.complete(args);
    args_ = std::move(args);
  }

  void inferResults() {
    prepareResults({op_, args_}, results_);
    require(argumentWatch_.change() == TensorChange::None, Code::Format,
            "the file is damaged: {} resizes its own argument", op_.name);
    resultWatch_.change();
  }

  /// Whether no result overlaps another of the call's tensors. Otherwise a kernel could overwrite an index that it has
  /// already checked. A plain copy reads no indices.
  bool writesApart() const {
    if (inPlace_ && op_.name == "aten::copy") return true;
    return std::ranges::all_of(results_, [&](const Slot* slot) {
      const auto& result = *static_cast<const Variable*>(slot);
      return argumentWatch_.reachedBy(result) <= (inPlace_ ? 1 : 0) && resultWatch_.reachedBy(result) <= 1;
    });
  }

  const Op& op_;
  bool inPlace_;
  ValueTable& values_;
  std::vector<int> indices_;
  std::vector<Arg> args_;
  std::vector<Slot*> results_;
  /// Each number among the arguments, and what it was when they were gathered.
  std::vector<std::pair<const Arg*, Arg>> numbers_;
  TensorWatch argumentWatch_, resultWatch_;
  bool isPrepared_ = false;
};

bool holdsComplex(int index, const ValueTable& values) {
  if (index == ListPlan::kNone) return false;
  if (const ListPlan* list = values.list(index))
    return std::ranges::any_of(list->items, [&](int item) { return holdsComplex(item, values); });
  return values.isTensor(index) && isComplex(values.tensor(index).type.dtype);
}

}  // namespace

const Op* findKernel(const std::string& name, const OpTable& kernels) {
  // These kernels may be given their first argument as their result.
  if (name == "aten::copy_" || name == "aten::index_put_" || name == "ptec::update_cache_")
    return kernels.find(name.substr(0, name.size() - 1));
  const Op* op = kernels.findKernel(name);
  return op ? op : complexCallOps().findKernel(name);
}

size_t kernelArgumentCount(const Op& op) { return op.params.size() - (op.has(DtypeFromOut) ? 1 : 0); }

ActionPtr makeKernelCall(const std::string& name, std::span<const int> args, ValueTable& values,
                         const OpTable& kernels) {
  const Op& op = *findKernel(name, kernels);
  bool isOnComplex = std::ranges::any_of(args, [&](int index) { return holdsComplex(index, values); });
  return std::make_unique<KernelCall>(isOnComplex ? onComplexTensors(op) : op, isInPlace(name), args, values);
}

}  // namespace ptec
