#include "ptec/libtorch/recorder.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <map>
#include <set>

#include "fx_graph.h"
#include "quantized_calls.h"

namespace ptec::libtorch {
namespace {

/// It comes before autograd, so composites such as `conv2d` arrive whole, and LibTorch itself does not use it.
constexpr c10::DispatchKey kRecordingKey = c10::DispatchKey::DeferredInit;

using Storage = const c10::StorageImpl*;
Storage storageOf(const at::Tensor& tensor) { return tensor.storage().unsafeGetStorageImpl(); }

Bytes elementsOf(const at::Tensor& contiguous) {
  return {static_cast<const uint8_t*>(contiguous.const_data_ptr()), contiguous.nbytes()};
}

bool haveSameBytes(const at::Tensor& a, const at::Tensor& b) {
  return std::ranges::equal(elementsOf(a.contiguous()), elementsOf(b.contiguous()));
}

Tensors tensorsIn(c10::ArrayRef<c10::IValue> values) {
  Tensors tensors;
  for (const c10::IValue& value : values) {
    if (value.isList()) std::ranges::move(tensorsIn(value.toListRef()), std::back_inserter(tensors));
    if (value.isTensor() && value.toTensor().defined() && !isNumber(value.toTensor()))
      tensors.push_back(value.toTensor());
  }
  return tensors;
}

bool readsOnlyTypes(std::string_view op) {
  constexpr std::string_view kNames[] = {
      "aten::size",    "aten::stride",       "aten::result_type", "aten::_fused_sdp_choice",
      "aten::q_scale", "aten::q_zero_point", "aten::qscheme"};
  return std::ranges::count(kNames, op) > 0 || op.starts_with("aten::sym_") ||
         (op.starts_with("aten::is_") && op != "aten::is_nonzero");
}

/// One run of a function.
class Recorder {
 public:
  /// `state` is what an earlier run wrote, and `earlier` has copies of the weights that this run can share.
  Recorder(std::set<Storage> state, const Recording* earlier) : varying_(std::move(state)), earlier_(earlier) {}
  Recorder(const Recorder&) = delete;

  Recording run(const Function& function, const Tensors& inputs) {
    c10::NoGradGuard noGradients;
    for (size_t i = 0; i < inputs.size(); ++i) {
      lift(inputs[i], i < function.inputNames.size() ? function.inputNames[i] : ptec::format("input_{}", i),
           Role::User);
      varying_.insert(storageOf(inputs[i]));
    }
    for (const auto& [name, tensor] : function.parameters) lift(tensor, name, Role::Parameter);
    for (const auto& [name, tensor] : function.buffers) lift(tensor, name, Role::Buffer);

    try {
      Results results = listenTo([&] { return function.run(inputs); });
      for (const at::Tensor& result : results.leaves) admit(result);
      recording_.outputs = results.spec;
      recording_.graph = graph_.finish(results.leaves);
    } catch (const std::exception& error) {
      restore();
      // TorchScript wraps whatever passes through it.
      if (refusal_) throw Error(*refusal_);
      if (dynamic_cast<const Error*>(&error)) throw;
      const auto* own = dynamic_cast<const c10::Error*>(&error);
      fail(Code::Input, "the model fails on the example in LibTorch: {}",
           trim(own ? own->what_without_backtrace() : error.what()));
    }
    restore();
    return std::move(recording_);
  }

  const std::set<Storage>& writtenState() const { return writtenState_; }

 private:
  static void intercept(const c10::OperatorHandle& op, c10::Stack* stack) {
    c10::impl::ExcludeDispatchKeyGuard beneath(kRecordingKey);
    require(active_ != nullptr, Code::Unsupported, "the model computes on another thread, which cannot be recorded");
    try {
      active_->call(op, *stack);
    } catch (Error& error) {
      error.where = std::make_shared<Location>(Location{.op = op.schema().name(), .module = active_->module_});
      active_->refusal_ = error;
      throw;
    }
  }

  Results listenTo(FunctionRef<Results()> body) {
    // Never removed, because the dispatcher may be gone by the time statics are destroyed.
    [[maybe_unused]] static const auto* const kRegistration =
        new c10::RegistrationHandleRAII(c10::Dispatcher::singleton().registerFallback(
            kRecordingKey, c10::KernelFunction::makeFromBoxedFunction<&intercept>(), "ptec's recorder"));
    require(active_ == nullptr, Code::Usage, "a capture cannot run inside another");
    active_ = this;
    auto deactivate = c10::make_scope_exit([] { active_ = nullptr; });
    c10::impl::IncludeDispatchKeyGuard listening(kRecordingKey);
    return body();
  }

  void call(const c10::OperatorHandle& op, c10::Stack& stack) {
    const c10::FunctionSchema& schema = op.schema();
    std::string_view name = schema.name();
    c10::Stack arguments(stack.end() - std::ssize(schema.arguments()), stack.end());
    Tensors operands = tensorsIn(arguments);
    Tensors targets;
    if (name.starts_with("quantized::") || name == "aten::quantize_per_tensor" ||
        std::ranges::any_of(operands, &at::Tensor::is_quantized)) {
      return callQuantized(op, stack, arguments);
    }
    bool varies = op.hasTag(at::Tag::nondeterministic_seeded);
    for (const at::Tensor& operand : operands) {
      admit(operand);
      varies |= varying_.contains(storageOf(operand));
      if (auto owner = modules_.find(storageOf(operand)); owner != modules_.end()) module_ = owner->second;
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
      if (alias && alias->isWrite()) std::ranges::move(tensorsIn(arguments[i]), std::back_inserter(targets));
    }
    for (const at::Tensor& target : targets) noteWrite(target, varies);
    std::string inputs = graph_.describeArguments(schema, arguments);

    op.callBoxed(&stack);
    c10::ArrayRef<c10::IValue> results = c10::ArrayRef(stack).slice(stack.size() - schema.returns().size());
    Tensors made = tensorsIn(results);
    if (!std::ranges::all_of(results, holdsOnlyTensors)) {
      require(!varies || readsOnlyTypes(name), Code::Unsupported,
              "the model reads a tensor's value, to branch on it or compute with it, but a recording keeps only the "
              "example's; use `where`, or write the branch with `cond` and export or trace that");
      if (made.empty()) return;
    }
    // What gives its argument back, such as `dropout` in inference, must keep the two one tensor.
    bool isIdentity = targets.empty() && made.size() == 1 && !operands.empty() && made[0].is_same(operands[0]);
    if (isIdentity || (made.empty() && operands.empty())) return;

    graph_.addNode(schema.operator_name(), inputs, results, module_);
    bool isFactory = operands.empty() || name.ends_with("_like") || name.starts_with("aten::new_");
    for (at::Tensor& result : made) {
      computed_.insert(storageOf(result));
      if (varies) varying_.insert(storageOf(result));
      if (name.find("empty") != std::string_view::npos) result.zero_();
      if (isFactory) unwritten_[storageOf(result)] = {result, result.clone()};
    }
  }

  void callQuantized(const c10::OperatorHandle& op, c10::Stack& stack, const c10::Stack& arguments) {
    const c10::FunctionSchema& schema = op.schema();
    op.callBoxed(&stack);
    if (readsOnlyTypes(schema.name())) return;
    bool writesFirst = schema.is_mutable() && schema.name().ends_with('_') && arguments[0].isTensor() &&
                       arguments[0].toTensor().is_quantized();
    require(schema.returns().size() == 1 && stack.back().isTensor() && (writesFirst || !schema.is_mutable()),
            Code::Unsupported, "{} is not supported for quantized tensors; {}", schema.name(), kQuantizedAdvice);
    const at::Tensor& result = stack.back().toTensor();
    require(!writesFirst || computed_.contains(storageOf(result)), Code::Unsupported,
            "the model keeps state in a quantized tensor; {}", kQuantizedAdvice);
    quantized_.record(schema, arguments, result);
    if (!result.is_alias_of(tensorsIn(arguments).at(0))) computed_.insert(storageOf(result));
    varying_.insert(storageOf(result));
  }

  /// Makes sure that the graph knows `tensor`, and what it holds.
  void admit(const at::Tensor& tensor) {
    requirePlain(tensor);
    // `torch::tensor` fills what a factory gave it through a pointer, which the dispatcher does not see.
    if (auto found = unwritten_.find(storageOf(tensor)); found != unwritten_.end()) {
      auto& [whole, recorded] = found->second;
      if (!haveSameBytes(whole, recorded)) {
        recorded = whole.clone();
        admit(recorded);
        const c10::FunctionSchema& copy = c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", "").schema();
        graph_.addNode(copy.operator_name(), graph_.describeArguments(copy, {whole, recorded, false}),
                       c10::IValue(whole), module_);
      }
    }
    if (graph_.knows(tensor) || graph_.recognize(tensor)) return;
    require(!computed_.contains(storageOf(tensor)) && !varying_.contains(storageOf(tensor)), Code::Unsupported,
            "the model reaches a tensor's memory without an operator; take a view of it instead");
    lift(tensor, ptec::format("lifted_tensor_{}", recording_.inputs.size()), Role::Constant);
  }

  void lift(const at::Tensor& tensor, std::string name, Role role) {
    // Tied weights keep their first name.
    if (!tensor.defined() || graph_.knows(tensor)) return;
    requirePlain(tensor);
    size_t position = recording_.inputs.size();
    if (size_t dot = name.rfind('.'); dot != std::string::npos) modules_[storageOf(tensor)] = name.substr(0, dot);
    lifted_.push_back(tensor);
    graph_.addInput(tensor);
    OwnedTensor& data = recording_.inputs.emplace_back(std::move(name), role).data;
    if (role == Role::User) return;

    at::Tensor dense = tensor.contiguous();
    data = {dtypeFromCode(static_cast<int>(dense.scalar_type())),
            std::span(dense.sizes().data(), dense.sizes().size())};
    const Blob* same = earlier_ && position < earlier_->inputs.size() ? &earlier_->inputs[position].data.data : nullptr;
    data.data =
        same && std::ranges::equal(same->bytes(), elementsOf(dense)) ? *same : Blob(Buffer::copyOf(elementsOf(dense)));
    // Batch norm updates its statistics without saying so in its schema.
    if (role == Role::Buffer) originals_.emplace_back(tensor.alias(), tensor.clone());
  }

  void noteWrite(const at::Tensor& target, bool varies) {
    Storage storage = storageOf(target);
    unwritten_.erase(storage);
    if (varies) varying_.insert(storage);
    int owners = 0;
    for (size_t i = 0; i < lifted_.size(); ++i) {
      if (storageOf(lifted_[i]) != storage) continue;
      ++owners;
      require(owners == 1, Code::Unsupported,
              "the model writes to memory that `{}` shares with another tensor; give each its own",
              recording_.inputs[i].name);
      Role role = recording_.inputs[i].role;
      if (role == Role::User || !writtenState_.insert(storage).second) continue;
      originals_.emplace_back(lifted_[i].alias(), lifted_[i].clone());
      // A constant may have been made for this run alone, so each call must start from a copy of it.
      require(role != Role::Constant, Code::Unsupported,
              "the model writes to a tensor that it neither computed nor registered; register it as a buffer, or "
              "clone it first");
    }
  }

  void restore() {
    for (auto each = originals_.rbegin(); each != originals_.rend(); ++each) {
      if (!haveSameBytes(each->first, each->second)) each->first.copy_(each->second);
    }
  }

  static inline thread_local Recorder* active_ = nullptr;

  FxGraph graph_;
  Recording recording_;
  Tensors lifted_;
  /// Memory whose contents depend on the inputs, on state or on chance.
  std::set<Storage> varying_;
  std::set<Storage> computed_, writtenState_;
  /// What a factory made, with the contents that the graph gives it, until an operator writes to it.
  std::map<Storage, std::pair<at::Tensor, at::Tensor>> unwritten_;
  std::vector<std::pair<at::Tensor, at::Tensor>> originals_;
  /// C++ has no module stack, so a call is placed in the module whose weights were used last.
  std::map<Storage, std::string> modules_;
  std::string module_;
  QuantizedCalls quantized_{graph_, module_, [this](const at::Tensor& tensor) { admit(tensor); }};
  const Recording* earlier_;
  std::optional<Error> refusal_;
};

/// Copies, which the function may overwrite. Scaling the floats keeps their signs and their order.
Tensors copiesOf(const Tensors& inputs, double scale) {
  Tensors copies;
  for (const at::Tensor& input : inputs) {
    require(input.defined(), Code::Input, "an example input is undefined");
    copies.push_back(input.detach().clone(at::MemoryFormat::Contiguous));
    if (input.is_floating_point()) copies.back().mul_(scale);
  }
  return copies;
}

}  // namespace

std::vector<Recording> record(const Function& function, std::span<const Tensors> examples) {
  std::vector<Recording> recordings;
  for (const Tensors& example : examples) {
    Recorder first({}, recordings.empty() ? nullptr : recordings.data());
    const Recording& recording = recordings.emplace_back(first.run(function, copiesOf(example, 1)));

    // A second run, on other values, shows what the dispatcher cannot: reads through pointers, and hidden state.
    constexpr double kOtherScale = 0.75;
    Recording again = Recorder(first.writtenState(), &recording).run(function, copiesOf(example, kOtherScale));
    auto dataOf = [](const Recording::Origin& input) { return input.data.data.data(); };
    require(
        again.graph == recording.graph && std::ranges::equal(again.inputs, recording.inputs, {}, dataOf, dataOf),
        Code::Unsupported,
        "two runs of the model on inputs of the same sizes differ, so it reads a tensor's memory directly, or keeps "
        "something between calls; keep state in a registered buffer, and update that in place with `copy_`");
  }
  return recordings;
}

Results resultsOf(const c10::IValue& value) {
  if (value.isTensor() && value.toTensor().defined()) return value.toTensor();
  if (value.isGenericDict()) {
    std::vector<std::pair<std::string, Results>> entries;
    for (const auto& entry : value.toGenericDict()) {
      require(entry.key().isString(), Code::Unsupported, "the model returns a dict whose keys are not strings");
      entries.emplace_back(entry.key().toStringRef(), resultsOf(entry.value()));
    }
    return Results::dict(entries);
  }
  std::vector<Results> items;
  if (value.isNone() || value.isTensor()) return Results::tuple(items);
  require(value.isList() || value.isTuple(), Code::Unsupported, "the model returns a {}; return tensors",
          value.tagKind());
  for (const c10::IValue& item : value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef())
    items.push_back(resultsOf(item));
  return value.isList() ? Results::list(items) : Results::tuple(items);
}

}  // namespace ptec::libtorch
