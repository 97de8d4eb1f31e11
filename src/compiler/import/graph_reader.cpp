#include "compiler/import/graph_reader.h"

#include "compiler/import/advice.h"
#include "compiler/import/location.h"
#include "compiler/import/pt2_archive.h"
#include "compiler/import/python_numbers.h"
#include "compiler/ir/structure.h"
#include "ptec/support/limits.h"

namespace ptec {
namespace {

/// Arguments that cannot change a value when there is one device and every tensor is dense and contiguous.
constexpr std::string_view kIrrelevant[] = {"device",        "layout",       "pin_memory",
                                            "memory_format", "non_blocking", "generator",
                                            "requires_grad", "cudnn_enable", "cudnn_enabled"};

bool isNumber(Json result) { return result.key().starts_with("as_sym_"); }

std::string_view nameOf(Json result) {
  if (result.key() == "as_none") return "";
  return result[isNumber(result) ? "as_name" : "name"].string();
}

/// Empty unless the node's first argument is one tensor.
std::string_view firstTensorOf(Json node) {
  std::vector<Json> inputs = node["inputs"].items();
  Json tensor = inputs.empty() ? Json() : inputs[0]["arg"].find("as_tensor");
  return tensor ? tensor["name"].string() : "";
}

}  // namespace

GraphReader::GraphReader(Json source, Graph& graph, Symbols& symbols, int depth)
    : source_(source), graph_(graph), symbols_(symbols), depth_(depth) {
  limitNesting(depth, "the graph");
  for (Json meta : source["tensor_values"].items()) tensorMeta_.emplace(meta.key(), meta);
  for (Json meta : source.find("sym_int_values").items()) sizeMeta_.emplace(meta.key(), meta);
}

void GraphReader::addInputs(std::span<const Json> arguments) {
  for (Json argument : arguments) {
    Json content = argument.variant();
    require(content.key() == "as_tensor" || isNumber(content), Code::Unsupported,
            "inputs of the kind `{}` are not supported", content.key());
    for (const Sym& size : graph_.addInput(recordedTypes({content})[0])->type.shape) {
      if (std::optional<Affine> form = asAffine(size)) defined_.insert(form->symbol->text);
    }
  }
  // An integer that the exporter derived from other inputs is checked against them, so it comes last.
  std::vector<size_t> derived;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].find("as_sym_int") && !readSize(arguments[i].variant()).atom()) {
      derived.push_back(i);
    } else {
      bind(arguments[i].variant(), graph_.inputs[i]);
    }
  }
  for (size_t i : derived) bind(arguments[i].variant(), graph_.inputs[i]);
}

bool GraphReader::isDefined(const Sym& size) const {
  bool defined = true;
  size.forEachSymbol([&](const Atom& symbol) { defined &= defined_.contains(symbol.text); });
  return defined;
}

void GraphReader::readNodes() {
  for (Json node : source_["nodes"].items()) readNode(node);
}

Value* GraphReader::readOutput(Json argument) {
  Json tensor = argument.find("as_tensor");
  return tensor ? currentValueOf(tensor) : tensorOf(readArgument(argument));
}

Node& GraphReader::add(const Op& op, std::vector<Arg> args, const Types& results) {
  op.complete(args);
  return graph_.addNode(op, std::move(args), results, loc_);
}

void GraphReader::assertComparison(std::string_view comparison, const Arg& left, const Arg& right,
                                   const std::string& message) {
  PythonNumbers numbers(graph_, loc_);
  numbers.assertTrue(numbers.call(comparison, {left, right}), message);
}

void GraphReader::readNode(Json node) {
  constexpr std::string_view kHigherOrder = "higher_order::";
  ResolvedOperator resolved = resolveOperator(graph_.ops(), node["target"].string());
  // `torch.tensor` of a list of sizes leaves these behind. The calls that follow spell out the dtype.
  if (resolved.name == "aten::promote_types") return;
  Names results = resultsOf(node);
  loc_ = readLocation(node.find("metadata"), results.empty() ? "" : nameOf(results[0]), resolved.name);
  try {
    if (resolved.name.starts_with(kHigherOrder))
      return readHigherOrder(node, std::string_view(resolved.name).substr(kHigherOrder.size()));
    if (readSubclass(node, resolved)) return;
    if (readComplex(node, resolved)) return;
    if (readTrainingCall(node, resolved)) return;
    if (resolved.op) return readOperator(node, resolved);
    if (results.size() == 1 && isNumber(results[0])) return readNumberNode(node, resolved.name);
    fail(Code::Unsupported, "the operator {} is not supported; {}", resolved.name,
         adviceOnMissingOperator(graph_.ops(), resolved.name));
  } catch (Error& error) {
    if (!error.where) error.where = loc_;
    if (error.code == Code::Format) throw;
    bool mayHaveEffects =
        resolved.inPlace || results.empty() || !resolved.name.starts_with("aten::") || resolved.name.ends_with("out");
    addUnsupported(node, error.message, mayHaveEffects);
  }
}

void GraphReader::addUnsupported(Json node, const std::string& reason, bool mayHaveEffects) {
  Names results = resultsOf(node);
  Types types;
  for (Json result : results) {
    try {
      types.push_back(recordedTypes({result})[0]);
    } catch (const Error&) {
      types.emplace_back();  // The type itself is what is unsupported.
    }
  }
  Operands operands;
  for (Json input : node["inputs"].items()) std::ranges::copy(tensorsAmong(input["arg"]), std::back_inserter(operands));
  // A tensor subclass is not a second problem.
  std::erase_if(operands, [&](Operand* operand) { return subclasses_->contains(asValue(operand)); });
  Node& placeholder = add(kUnsupported, {reason, operands}, types);
  placeholder.pinned = mayHaveEffects;
  for (size_t i = 0; i < results.size(); ++i) bind(results[i], placeholder.results[i]);
}

/// A tensor that is read only for a size must stay if nothing else can tell that size.
void GraphReader::keepSizeSource(Json node, const Sym& size) {
  bool dependsOnData = false;
  size.forEachSymbol([&](const Atom& symbol) { dependsOnData |= !symbol.text.starts_with('s'); });
  Node* source = tensorNamed(firstTensorOf(node))->producer;
  if (dependsOnData && source) source->pinned = true;
}

/// After a slice whose start depends on the data, the exporter reads its storage offset, only to assert that this is
/// not negative. The symbol gets no value, so any other use of it is refused.
bool GraphReader::readStorageOffset(Json node, std::string_view target) {
  Json result = resultsOf(node)[0];
  if (target == "aten::sym_storage_offset" && result.key() == "as_sym_int" && !isDefined(readSize(result))) {
    storageOffsets_.push_back(readSize(result));
    return true;
  }
  std::vector<Json> inputs = node["inputs"].items();
  if (storageOffsets_.empty() || target != "_operator.ge" || inputs.size() != 2) return false;
  Arg left = readArgument(inputs[0]["arg"]);
  Arg right = readArgument(inputs[1]["arg"]);
  bool isOffset = left.is<Sym>() && std::ranges::count(storageOffsets_, left.as<Sym>()) > 0;
  if (!isOffset || !right.is<Sym>() || right.as<Sym>() != 0) return false;
  bind(result, add("ptec::python", {"ge", 0, 0}, recordedTypes({result})).result());
  return true;
}

/// Integer arithmetic needs no node, because each use of the result spells out its expression.
void GraphReader::readNumberNode(Json node, std::string_view target) {
  Json result = resultsOf(node)[0];
  bool isPython = target.find("::") == std::string_view::npos;
  if (readStorageOffset(node, target)) return;
  if (result.key() == "as_sym_int" && (isPython || target.starts_with("aten::sym_"))) {
    require(target != "aten::sym_stride.int" && target != "aten::sym_storage_offset", Code::Unsupported,
            "the model reads a tensor's strides, which a program does not keep");
    if (!isPython) return keepSizeSource(node, readSize(result));
    if (!Symbols::isOpaque(readSize(result))) return;
  }
  require(isPython, Code::Unsupported, "the operator {} is not supported", target);
  std::vector<Arg> args{std::string(target.substr(target.rfind('.') + 1))};
  for (Json input : node["inputs"].items()) args.push_back(readArgument(input["arg"]));
  bind(result, add("ptec::python", std::move(args), recordedTypes({result})).result());
}

std::vector<Arg> GraphReader::matchArguments(Json node, const Op& op, FunctionRef<Arg(Json, const Param&)> read) {
  std::vector<std::optional<Arg>> given(op.params.size());
  for (Json input : node["inputs"].items()) {
    std::string_view name = input["name"].string();
    // An in-place operator calls its first argument `self`, whatever the functional one calls it.
    int position = op.find(name);
    if (position < 0 && name == "self" && !op.params.empty()) position = 0;
    if (position >= 0) {
      given[position] = read(input["arg"], op.params[position]);
    } else {
      require(std::ranges::count(kIrrelevant, name) > 0, Code::Unsupported, "the argument `{}` of {} is not supported",
              name, op.name);
    }
  }
  std::vector<Arg> args;
  for (const Param& param : op.params) {
    std::optional<Arg>& arg = given[args.size()];
    require(arg || param.fallback || param.optional, Code::Unsupported, "{} is called without its argument `{}`",
            op.name, param.name);
    args.push_back(arg ? *std::move(arg) : param.fallback.value_or(Arg()));
  }
  return args;
}

void GraphReader::readOperator(Json node, const ResolvedOperator& resolved) {
  const Op& op = *resolved.op;
  std::vector<Arg> args =
      matchArguments(node, op, [&](Json argument, const Param& param) { return readArgumentFor(argument, param); });
  Names results = resultsOf(node);
  if (op.name == "torchvision::nms" && !results.empty()) allowFewBoxes(results[0]);
  if (op.name == "aten::_assert_scalar" && claimsSeveralBoxes(args[0])) return;
  Types types = recordedTypes(results);
  // torchvision restrides each channels-last image before it resizes it, without moving an element.
  if (op.name == "aten::as_strided" && results.size() == 1 && hasSamePlace(firstTensorOf(node), nameOf(results[0])))
    return bind(results[0], add("aten::alias", {args[0]}, types).result());
  if (op.has(ReadsStrides)) checkContiguous(firstTensorOf(node));
  if (autocast_ && !resolved.inPlace && !types.empty()) castForAutocast(op, args, types[0].dtype);

  Node* added = &add(op, std::move(args), types);
  added->inPlace = resolved.inPlace;
  if (resolved.inPlace && added->input()) refuseWriteToComplex(added->input());
  if (op.has(MayCopy) && results.size() == 1) added = &copyUnlessView(*added, firstTensorOf(node), nameOf(results[0]));
  for (size_t i = 0; i < results.size(); ++i) bind(results[i], added->results[i]);
}

/// Autocast leaves no casts in the graph, but it runs an operator in the dtype of its recorded result.
void GraphReader::castForAutocast(const Op& op, std::vector<Arg>& args, DType dtype) {
  if (!isFloat(dtype) || op.isView() || op.has(Pointwise) || op.has(Moves) || Args(op, args).has("dtype")) return;
  for (Arg& arg : args) {
    arg.forEachOperand([&](Operand*& operand) {
      const Type& type = operand->type;
      bool isLowered = isHalf(dtype) && type.dtype == DType::F32;
      // Norms take their parameters in float32 even when their input, and so their result, is narrower.
      if (isLowered && op.name.find("norm") != std::string_view::npos) return;
      if (isLowered || (isHalf(type.dtype) && type.dtype != dtype))
        operand = add("aten::_to_copy", {operand, dtype}, {type.with(dtype)}).result();
    });
  }
}

MemoryLayout GraphReader::layoutOf(std::string_view name) {
  MemoryLayout layout{.sizes = typeOf(name).shape};
  for (Json stride : tensorMeta_[name]["strides"].items()) layout.strides.push_back(symbols_.read(stride));
  if (partDtypeFromSchema(tensorMeta_[name]["dtype"].integer())) layout.sizes.pop_back();
  require(layout.strides.size() == layout.sizes.size(), Code::Format, "`{}` does not have one stride for each size",
          name);
  return layout;
}

Sym GraphReader::storageOffsetOf(std::string_view name) { return symbols_.read(tensorMeta_[name]["storage_offset"]); }

/// The IR treats a call that may copy as a view. So where PyTorch did copy, this adds a clone after it.
Node& GraphReader::copyUnlessView(Node& call, std::string_view base, std::string_view result) {
  auto deviceOf = [&](std::string_view name) {
    Json device = tensorMeta_[name].find("device");
    return device ? device["type"].string() : "";
  };
  auto dtypeNumberOf = [&](std::string_view name) { return tensorMeta_[name]["dtype"].integer(); };
  bool asksForCopy = call.args().has("copy") && call.args().flag("copy");
  bool mustCopy = asksForCopy || dtypeNumberOf(base) != dtypeNumberOf(result) || deviceOf(base) != deviceOf(result);
  if (!mustCopy && sharesMemory(layoutOf(base), layoutOf(result), symbols_).value_or(false)) return call;
  Node& clone = add("aten::clone", {call.result()}, {call.result()->type});
  if (!mustCopy) layoutCopies_.push_back({&clone, layoutOf(base), layoutOf(result)});
  return clone;
}

/// Whether two views of one storage have each element in the same place.
bool GraphReader::hasSamePlace(std::string_view a, std::string_view b) {
  return isSameLayout(layoutOf(a), layoutOf(b)) && storageOffsetOf(a) == storageOffsetOf(b);
}

void GraphReader::checkContiguous(std::string_view name) {
  require(isContiguous(layoutOf(name), symbols_) && storageOffsetOf(name) == 0, Code::Unsupported,
          "this operator reads the memory behind a view, which a program does not keep; call "
          ".clone(memory_format=torch.contiguous_format) first");
}

}  // namespace ptec
