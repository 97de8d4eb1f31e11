#include "ptec/ops/kernel.h"

#include <utility>

namespace ptec {
namespace {

/// Replaces a call's 16-bit float tensors with float32 copies. Its destructor puts them back, and rounds the results.
class Widening {
 public:
  Widening(const Kernel& k, std::span<Slot* const> results) {
    int64_t limit = std::ssize(results);
    for (const Arg& arg : k.all()) limit += arg.is<Operands>() ? std::ssize(arg.as<Operands>()) : 1;
    auto widen = [&](Slot* slot, bool isResult) {
      if (!isHalf(slot->tensor.dtype)) return;
      if (!originals_) originals_ = k.scratch<Original>(limit);
      originals_[count_++] = {slot, slot->tensor.dtype, slot->tensor.data, isResult};
      slot->tensor = k.converted(slot->tensor, DType::F32);
    };
    for (Slot* result : results) widen(result, /*isResult=*/true);
    for (const Arg& arg : k.all()) {
      arg.forEachOperand([&](Operand* operand) { widen(static_cast<Slot*>(operand), /*isResult=*/false); });
    }
  }
  Widening(const Widening&) = delete;

  ~Widening() {
    for (auto [slot, dtype, data, isResult] : std::span(originals_, count_)) {
      Tensor& tensor = slot->tensor;
      if (isResult) convertElements(tensor.dtype, tensor.data, 1, dtype, data, tensor.numel());
      tensor.dtype = dtype;
      tensor.data = data;
    }
  }

 private:
  struct Original {
    Slot* slot;
    DType dtype;
    void* data;
    bool isResult;
  };
  Original* originals_ = nullptr;
  size_t count_ = 0;
};

/// A tensor may stand for a number that is computed at run time, and kernels take it to have one element.
void checkNumbers(const Args& args) {
  for (size_t i = 0; i < args.all().size(); ++i) {
    const Param& param = args.op().params[i];
    if (param.kind != Param::Kind::Tensor && args.all()[i].is<Operand*>())
      checkRank(args.all()[i].as<Operand*>()->type, 0, param.name);
  }
}

}  // namespace

Slot::Slot(const Tensor& tensor)
    : Operand{{tensor.dtype, toShape(tensor.sizes)}}, tensor(tensor), capacity(byteCount(tensor.dtype, tensor.sizes)) {}

void Slot::resize(const Dims& sizes) {
  if (sizes == tensor.sizes) return;
  require(byteCount(type.dtype, sizes) <= capacity, Code::Input,
          "a tensor of shape {} does not fit in the {} bytes planned for it; convert with larger bounds", sizes,
          capacity);
  tensor.sizes = sizes;
  type.shape.assign(sizes.begin(), sizes.end());
}

void* KernelContext::allocate(uint64_t bytes) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  Buffer& block = blocks_[used_++];
  if (!block.data() || block.size() < bytes) block = Buffer(bytes);
  return block.data();
}

const Tensor& Kernel::tensorOf(const Arg& arg) {
  static const Tensor kNone;
  return arg.isNone() ? kNone : tensorOf(arg.as<Operand*>());
}

Tensor Kernel::converted(const Tensor& tensor, DType dtype) const {
  if (tensor.dtype == dtype || !tensor.data) return {dtype, tensor.sizes, tensor.data};
  Tensor copy{dtype, tensor.sizes, context_.allocate(byteCount(dtype, tensor.sizes))};
  convertElements(tensor.dtype, tensor.data, 1, dtype, copy.data, tensor.numel());
  return copy;
}

Tensor Kernel::tensorOrNumber(const Arg& arg) const {
  if (!arg.isNumber()) return tensorOf(arg);
  if (arg.is<Sym>()) return {DType::I64, {}, std::construct_at(scratch<int64_t>(1), arg.as<Sym>().fixed())};
  return {DType::F64, {}, std::construct_at(scratch<double>(1), arg.number())};
}

void prepareResults(const Args& args, std::span<Slot* const> results) {
  Types types = args.op().infer(args);
  check(types.size() == results.size(), "{} gives {} results, not {}", args.op().name, types.size(), results.size());
  for (size_t i = 0; i < types.size(); ++i) {
    check(types[i].dtype == results[i]->type.dtype, "{} gives {}, but the program expects {}", args.op().name, types[i],
          results[i]->type);
    if (types[i].isStatic()) results[i]->resize(fixedDims(types[i].shape));
  }
}

void runKernel(const Args& args, std::span<Slot* const> results, KernelContext& context) {
  checkNumbers(args);
  context.releaseAll();
  Kernel call(args, results, context);
  if (args.op().has(Moves)) return args.op().kernel(call);
  Widening widening(call, results);
  args.op().kernel(call);
}

Dims broadcastStrides(const Dims& sizes, int rank) {
  Dims own = contiguousStrides(sizes);
  Dims strides = Dims::filled(rank, 0);
  for (int d = 0; d < sizes.size(); ++d) strides[rank - sizes.size() + d] = sizes[d] == 1 ? 0 : own[d];
  return strides;
}

void copyInto(const Kernel& k, const Tensor& source, const Tensor& destination) {
  if (source.numel() == destination.numel() && source.dtype != destination.dtype) {
    return convertElements(source.dtype, source.data, 1, destination.dtype, destination.data, source.numel());
  }
  copyStrided(elementSize(destination.dtype), destination.sizes, k.converted(source, destination.dtype).data,
              broadcastStrides(source.sizes, destination.rank()), destination.data,
              contiguousStrides(destination.sizes));
}

}  // namespace ptec
