// The part of `GraphReader` that knows complex tensors. Each is held as `view_as_real` would show it, and a call
// on them becomes calls on their parts; see decompose/complex.h.
#include "compiler/import/graph_reader.h"
#include "compiler/import/pt2_archive.h"
#include "compiler/ir/storages.h"

namespace ptec {
namespace {

/// These do to the real and the imaginary part what they do to a real tensor.
constexpr std::string_view kLinear[] = {"_to_copy",
                                        "_unsafe_view",
                                        "alias",
                                        "cat",
                                        "chunk",
                                        "clone",
                                        "contiguous",
                                        "detach",
                                        "expand",
                                        "fft_fftshift",
                                        "fft_ifftshift",
                                        "flatten",
                                        "flip",
                                        "gather",
                                        "index",
                                        "index_select",
                                        "mean",
                                        "narrow",
                                        "neg",
                                        "permute",
                                        "repeat",
                                        "reshape",
                                        "resolve_conj",
                                        "resolve_neg",
                                        "roll",
                                        "select",
                                        "slice",
                                        "split",
                                        "split_with_sizes",
                                        "squeeze",
                                        "stack",
                                        "sum",
                                        "t",
                                        "numpy_T",
                                        "to",
                                        "transpose",
                                        "unbind",
                                        "unflatten",
                                        "unsqueeze",
                                        "view"};

/// In PyTorch their results share memory with their operand.
constexpr std::string_view kSharing[] = {"view_as_complex", "view_as_real", "real", "imag"};

std::string_view unqualified(std::string_view name) { return name.starts_with("aten::") ? name.substr(6) : ""; }
std::string_view withoutOverload(std::string_view name) { return unqualified(name.substr(0, name.find('.'))); }

std::vector<Json> tensorsIn(Json argument) {
  Json content = argument.variant();
  if (content.key() == "as_tensors") return content.items();
  if (content.key() == "as_tensor") return {content};
  return {};
}

const Value* storageOf(const Value* value) {
  while (const Value* base = baseOf(value)) value = base;
  return value;
}

}  // namespace

bool GraphReader::isComplex(Json tensor) const {
  if (tensor.key().starts_with("as_sym_") || tensor.key() == "as_none") return false;
  Json name = tensor["name"];
  if (!name) return false;
  auto meta = tensorMeta_.find(name.string());
  return meta != tensorMeta_.end() && partDtypeFromSchema(meta->second["dtype"].integer());
}

void GraphReader::refuseComplex(Json argument) const {
  require(std::ranges::none_of(tensorsIn(argument), [&](Json tensor) { return isComplex(tensor); }), Code::Unsupported,
          "a program cannot take, return or update complex tensors; pass them through torch.view_as_real");
}

void GraphReader::refuseWriteToComplex(const Value* target) const {
  require(std::ranges::count(sharedWithComplex_, storageOf(target)) == 0, Code::Unsupported,
          "writing to memory that a complex tensor shares is not supported; clone the tensor first");
}

Value* GraphReader::partOf(Value* pairs, int index) {
  // A chain of complex operators need not interleave the parts.
  if (const Node* joined = pairs->from("aten::stack")) return joined->inputs("tensors").at(index);
  Type type = pairs->type;
  if (!type.shape.empty()) type.shape.pop_back();
  return add("aten::select.int", {pairs, -1, index}, {type}).result();
}

bool GraphReader::readComplex(Json node, const ResolvedOperator& resolved) {
  Names results = resultsOf(node);
  Names operands;
  for (Json input : node["inputs"].items()) std::ranges::copy(tensorsIn(input["arg"]), std::back_inserter(operands));
  auto complex = [&](Json tensor) { return isComplex(tensor); };
  const Op* special = graph_.ops().find(format("complex::{}", unqualified(resolved.name)));
  std::string_view name = withoutOverload(resolved.name);
  if (name == "sym_size" || name == "sym_numel") return false;
  bool touchesComplex = std::ranges::any_of(operands, complex) || std::ranges::any_of(results, complex);
  bool isOnlyComplex = special && !resolved.op;
  if (!touchesComplex && !isOnlyComplex) return false;
  if (name == "_assert_tensor_metadata") return true;

  Types types = recordedTypes(results);
  Types partTypes = types;
  for (size_t i = 0; i < results.size(); ++i) {
    if (isComplex(results[i])) partTypes[i].shape.pop_back();
  }
  std::array<Values, 2> parts;
  if (special && results.size() == 1) {
    auto asParts = [&](Json argument, const Param& param) -> Arg {
      Arg arg = readArgument(argument);
      if (param.kind != Param::Kind::Tensors) {
        refuseComplex(argument);
        return arg;
      }
      if (std::ranges::any_of(tensorsIn(argument), complex))
        return Operands{partOf(tensorOf(arg), 0), partOf(tensorOf(arg), 1)};
      return Operands{tensorOf(arg)};
    };
    Types givenTypes(isComplex(results[0]) ? 2 : 1, partTypes[0]);
    Values given = add(*special, matchArguments(node, *special, asParts), givenTypes).results;
    parts = {{{given.front()}, {given.back()}}};
  } else {
    bool isLinear = resolved.op && std::ranges::count(kLinear, name) > 0;
    bool staysComplex = std::ranges::all_of(results, complex) && !operands.empty() &&
                        std::ranges::all_of(tensorsIn(node["inputs"].items()[0]["arg"]), complex);
    require(isLinear && staysComplex, Code::Unsupported,
            "{} is not supported on complex tensors; compute with their real and imaginary parts", resolved.name);
    for (int index = 0; index < 2; ++index) {
      auto asPart = [&](Json argument, const Param& param) -> Arg {
        if (param.kind == Param::Kind::DType) return partTypes.at(0).dtype;
        Arg arg = readArgumentFor(argument, param);
        bool isFirst = &param == resolved.op->params.data();
        if (isFirst) arg.forEachOperand([&](Operand*& pairs) { pairs = partOf(asValue(pairs), index); });
        return arg;
      };
      parts[index] = add(*resolved.op, matchArguments(node, *resolved.op, asPart), partTypes).results;
    }
  }

  for (size_t i = 0; i < results.size(); ++i) {
    Value* result = parts[0][i];
    if (isComplex(results[i]))
      result = add("aten::stack", {Operands{parts[0][i], parts[1][i]}, -1}, {types[i]}).result();
    bind(results[i], result);
  }
  if (std::ranges::count(kSharing, name) > 0 && !operands.empty()) {
    sharedWithComplex_.push_back(storageOf(tensorNamed(operands[0]["name"].string())));
    sharedWithComplex_.push_back(parts[0][0]);
  }
  return true;
}

}  // namespace ptec
