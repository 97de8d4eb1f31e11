// The part of `GraphReader` that knows complex tensors. A call on them becomes calls on their parts.
//
// A complex tensor is held as `view_as_real` would show it. One that a call gave is a `stack` of its parts, which later
// calls look through. So each part has its own views, and an in-place write is a write to each.
#include "support/complex.h"

#include <bit>
#include <utility>

#include "compiler/import/advice.h"
#include "compiler/import/complex_rules.h"
#include "compiler/import/graph_reader.h"
#include "compiler/import/pt2_archive.h"
#include "compiler/ir/storages.h"
#include "compiler/ir/structure.h"

namespace ptec {
namespace {

enum PartIndex : uint8_t { RealPart, ImaginaryPart };

std::vector<Json> tensorsIn(Json argument) {
  Json content = argument.variant();
  if (content.key() == "as_tensors") return content.items();
  if (content.key() == "as_tensor") return {content};
  if (content.key() == "as_optional_tensor") return tensorsIn(content);
  return {};
}

const Value* storageOf(const Value* value) {
  while (const Value* base = baseOf(value)) value = base;
  return value;
}

/// Whether a call of `linalg_norm` or `linalg_matrix_norm` needs singular values, which magnitudes do not tell.
bool isSpectralNorm(const Args& call) {
  if (!call.op().name.starts_with("aten::linalg_") || call.op().name.ends_with("vector_norm") || !call.has("ord"))
    return false;
  if (call.arg("ord").is<std::string>()) return call.string("ord") != "fro";
  bool isOfMatrices = (call.has("dim") ? std::ssize(call.syms("dim")) : call.self().rank()) == 2;
  return isOfMatrices && std::abs(call.number("ord")) == 2;
}

}  // namespace

class GraphReader::ComplexCall {
 public:
  ComplexCall(GraphReader& reader, Json node, const ResolvedOperator& resolved)
      : reader_(reader), node_(node), resolved_(resolved), results_(resultsOf(node)) {
    std::string_view qualified = resolved.op ? resolved.op->name : resolved.name;
    if (qualified.starts_with("aten::") || qualified.starts_with("prims::"))
      overload_ = qualified.substr(qualified.find("::") + 2);
    name_ = overload_.substr(0, overload_.find('.'));
    for (Json input : node["inputs"].items()) {
      std::ranges::copy(tensorsIn(input["arg"]), std::back_inserter(operands_));
      touchesComplex_ |= holdsComplex(input["arg"]);
    }
    for (Json result : results_) touchesComplex_ |= reader.isComplexTensor(result);
  }

  bool concernsComplex() const {
    if (name_ == "sym_size" || name_ == "sym_numel") return false;
    // Some transforms go from one real tensor to another.
    return touchesComplex_ || (!resolved_.op && reader_.graph_.ops().find(format("complex::{}", overload_)));
  }

  void read() {
    if (name_ == "_assert_tensor_metadata") return;
    types_ = reader_.recordedTypes(results_);
    partTypes_ = types_;
    for (size_t i = 0; i < results_.size(); ++i) {
      if (reader_.isComplexTensor(results_[i])) partTypes_[i].shape.pop_back();
    }
    require(!results_.empty(), Code::Unsupported, "{} is not supported on complex tensors", resolved_.name);
    if (Value* view = reinterpreted()) return reader_.bind(results_[0], view);

    Parts parts = compute();
    if (resolved_.inPlace) writeToSelf(parts);
    for (size_t i = 0; i < results_.size(); ++i) {
      Value* result = parts[RealPart].at(i);
      if (reader_.isComplexTensor(results_[i]))
        result = add("aten::stack", {Operands{result, parts[ImaginaryPart].at(i)}, -1}, types_[i]);
      reader_.bind(results_[i], result);
    }
  }

 private:
  /// The real part of each result, and then the imaginary part of each, if any is complex.
  using Parts = std::array<Values, 2>;
  using Form = ComplexRule::Form;

  Value* add(std::string_view op, std::vector<Arg> args, const Type& type) {
    return reader_.add(op, std::move(args), {type}).result();
  }
  Value* zerosLike(Value* tensor) { return add("aten::zeros_like", {tensor}, tensor->type); }
  Value* negated(Value* tensor) { return add("aten::neg", {tensor}, tensor->type); }
  Value* valueOf(Json tensor) const { return reader_.tensorNamed(tensor["name"].string()); }

  bool holdsComplex(Json argument) const {
    auto isComplexOne = [&](Json tensor) { return reader_.isComplexTensor(tensor); };
    return argument.find("as_complex") || std::ranges::any_of(tensorsIn(argument), isComplexOne);
  }

  /// The imaginary part of a real tensor is zero.
  Value* partOfTensor(Json tensor, PartIndex index) {
    Value* whole = valueOf(tensor);
    if (!reader_.isComplexTensor(tensor)) return index == RealPart ? whole : zerosLike(whole);
    if (const Node* joined = whole->from("aten::stack")) return joined->inputs("tensors").at(index);
    Type type = whole->type;
    if (!type.shape.empty()) type.shape.pop_back();
    return add("aten::select.int", {whole, -1, static_cast<int>(index)}, type);
  }

  /// `argument`, with `replace` of each of its tensors.
  Arg mapTensors(Json argument, FunctionRef<Value*(Json)> replace) {
    std::vector<Json> tensors = tensorsIn(argument);
    Arg arg = reader_.readArgument(argument);
    size_t next = 0;
    if (!tensors.empty()) arg.forEachOperand([&](Operand*& operand) { operand = replace(tensors.at(next++)); });
    return arg;
  }

  Arg partOf(Json argument, PartIndex index) {
    if (Json number = argument.find("as_complex")) return number[index == RealPart ? "real" : "imag"].number();
    bool isRealNumber = tensorsIn(argument).empty() && !argument.find("as_none");
    if (isRealNumber && index == ImaginaryPart) return 0;
    return mapTensors(argument, [&](Json tensor) { return partOfTensor(tensor, index); });
  }

  /// An argument that is the same in the call for each part.
  Arg shared(Json argument, const Param& param) {
    if (param.kind == Param::Kind::DType && !argument.find("as_none")) return partTypes_[0].dtype;
    require(!holdsComplex(argument), Code::Unsupported,
            "`{}` of {} cannot be complex; compute with its real and imaginary parts", param.name, resolved_.name);
    return reader_.readArgumentFor(argument, param);
  }

  /// From here on, writes to the memory of these tensors are refused, because the others would not see them.
  void markAsShared(const Values& tensors) {
    for (const Value* tensor : tensors) reader_.sharedWithComplex_.push_back(storageOf(tensor));
  }

  /// The result of an operator that gives the same numbers as another dtype. Null for any other operator.
  Value* reinterpreted() {
    if (operands_.size() != 1) return nullptr;
    Json self = operands_[0];
    if (name_ == "real") return add("aten::alias", {partOfTensor(self, RealPart)}, types_[0]);
    if (name_ == "imag") return add("aten::alias", {partOfTensor(self, ImaginaryPart)}, types_[0]);
    if (!name_.starts_with("view_as_real") && !name_.starts_with("view_as_complex")) return nullptr;
    Value* pairs = reader_.currentValueOf(self);
    if (name_.ends_with("_copy")) return add("aten::clone", {pairs}, types_[0]);
    if (pairs != valueOf(self)) {
      markAsShared(pairs->producer->inputs("tensors"));
      markAsShared({pairs});
    }
    return add("aten::alias", {pairs}, types_[0]);
  }

  Parts compute() {
    const OpTable& ops = reader_.graph_.ops();
    if (const Op* row = complexRowFor(ops, overload_)) return callRow(*row);
    // What `run_decompositions` makes of `conj`.
    bool isLazyConjugate = name_ == "_conj";
    op_ = isLazyConjugate ? &ops["aten::conj"] : resolved_.op;
    const ComplexRule* rule = complexRuleFor(isLazyConjugate ? "conj" : name_);
    if (!op_) {
      fail(Code::Unsupported, "the operator {} is not supported; {}", resolved_.name,
           adviceOnMissingOperator(ops, resolved_.name));
    }
    require(rule && op_->find("reduce") < 0, Code::Unsupported,
            "{} is not supported on complex tensors; compute with their real and imaginary parts", resolved_.name);
    switch (rule->form) {
      case Form::Linear: return linear(*rule);
      case Form::Conjugating: return conjugated();
      case Form::Real: return withoutImaginaryPart();
      case Form::Product:
      case Form::InnerProduct: return product(*rule);
      case Form::Magnitude: break;
    }
    return ofMagnitudes();
  }

  Parts callRow(const Op& row) {
    bool givesComplex = reader_.isComplexTensor(results_[0]);
    // A number counts in promotion only by its kind, so the recorded result tells the dtype in which to compute.
    auto asTensor = [&](const Arg& part) {
      DType dtype = partTypes_[0].dtype;
      if (part.isNumber()) return add("aten::scalar_tensor", {part, dtype}, {dtype});
      Value* tensor = reader_.tensorOf(part);
      require(tensor != nullptr, Code::Format, "{} is given None for a tensor", resolved_.name);
      if (!givesComplex || tensor->type.dtype == dtype) return tensor;
      return add("aten::_to_copy", {tensor, dtype}, tensor->type.with(dtype));
    };
    auto read = [&](Json argument, const Param& param) -> Arg {
      if (param.kind != Param::Kind::Tensors) return shared(argument, param);
      Operands parts{asTensor(partOf(argument, RealPart))};
      if (holdsComplex(argument)) parts.push_back(asTensor(partOf(argument, ImaginaryPart)));
      return parts;
    };
    // The row gives each complex result as two.
    Types types;
    std::vector<size_t> starts;
    for (size_t i = 0; i < results_.size(); ++i) {
      starts.push_back(types.size());
      types.insert(types.end(), reader_.isComplexTensor(results_[i]) ? 2 : 1, partTypes_[i]);
    }
    starts.push_back(types.size());
    Values given = reader_.add(row, reader_.matchArguments(node_, row, read), types).results;
    Parts parts;
    for (size_t i = 0; i < results_.size(); ++i) {
      parts[RealPart].push_back(given[starts[i]]);
      parts[ImaginaryPart].push_back(given[starts[i + 1] - 1]);
    }
    return parts;
  }

  Values callWith(FunctionRef<Arg(Json, const Param&)> read) {
    Node* call = &reader_.add(*op_, reader_.matchArguments(node_, *op_, read), partTypes_);
    if (operands_.empty()) return call->results;
    std::string_view base = operands_[0]["name"].string();
    if (op_->has(ReadsStrides)) reader_.checkContiguous(base);
    if (op_->has(MayCopy)) call = &reader_.copyUnlessView(*call, base, results_[0]["name"].string());
    return call->results;
  }

  Values callOnPart(PartIndex index) {
    return callWith([&](Json argument, const Param& param) {
      return holdsData(*op_, param) ? partOf(argument, index) : shared(argument, param);
    });
  }

  Parts linear(const ComplexRule& rule) {
    Values real = callOnPart(RealPart);
    std::string_view join = rule.joinedBy;
    // A cast to a real dtype drops the imaginary part, but one to bool tests it.
    bool readsComplex = name_ == "copy" || (!operands_.empty() && reader_.isComplexTensor(operands_[0]));
    if (join.empty() && types_[0].dtype == DType::Bool && readsComplex) join = "aten::logical_or";
    if (!join.empty()) return {{{add(join, {real[0], callOnPart(ImaginaryPart)[0]}, types_[0])}}};
    bool givesComplex = std::ranges::any_of(results_, [&](Json result) { return reader_.isComplexTensor(result); });
    return {real, givesComplex ? callOnPart(ImaginaryPart) : Values()};
  }

  Parts conjugated() {
    Value* real = callOnPart(RealPart)[0];
    Value* imaginary = callOnPart(ImaginaryPart)[0];
    Value* opposite = negated(imaginary);
    markAsShared({real, imaginary, opposite});
    return {{{real}, {opposite}}};
  }

  Parts withoutImaginaryPart() {
    Value* real = callOnPart(RealPart)[0];
    return {{{real}, {zerosLike(real)}}};
  }

  /// One term of a product that has been multiplied out. Bit i of `term` says which part of complex factor i it takes.
  Value* termOfProduct(const ComplexRule& rule, unsigned term) {
    int factor = 0;
    auto chosenPart = [&](Json tensor) {
      if (!reader_.isComplexTensor(tensor)) return valueOf(tensor);
      auto index = static_cast<PartIndex>(term >> factor++ & 1);
      bool isConjugated = rule.form == Form::InnerProduct && tensor["name"].string() == operands_[0]["name"].string();
      Value* part = partOfTensor(tensor, index);
      return isConjugated && factor == 1 && index == ImaginaryPart ? negated(part) : part;
    };
    return callWith([&](Json argument, const Param& param) -> Arg {
      if (!param.takesTensors()) return shared(argument, param);
      if (param.name != rule.addend) return mapTensors(argument, chosenPart);
      // Terms 0 and 1 are the first of the real and of the imaginary part.
      if (term < 2) return partOf(argument, static_cast<PartIndex>(term));
      return mapTensors(argument, [&](Json tensor) { return zerosLike(partOfTensor(tensor, RealPart)); });
    })[0];
  }

  Parts product(const ComplexRule& rule) {
    constexpr int kMostFactors = 6;
    int factors = 0;
    for (Json input : node_["inputs"].items()) {
      if (input["name"].string() == rule.addend) continue;
      for (Json tensor : tensorsIn(input["arg"])) factors += reader_.isComplexTensor(tensor) ? 1 : 0;
    }
    require(factors >= 1 && factors <= kMostFactors, Code::Unsupported,
            "{} must have from 1 to {} complex factors, not {}; write it as several operators", resolved_.name,
            kMostFactors, factors);
    Parts sums{{{termOfProduct(rule, 0)}, {termOfProduct(rule, 1)}}};
    for (unsigned term = 2; term < 1U << factors; ++term) {
      int powerOfI = std::popcount(term) % 4;
      Value*& sum = sums[powerOfI % 2][0];
      sum = add(powerOfI < 2 ? "aten::add.Tensor" : "aten::sub.Tensor", {sum, termOfProduct(rule, term)}, sum->type);
    }
    return sums;
  }

  Parts ofMagnitudes() {
    auto magnitudeOf = [&](Json tensor) {
      Value* real = partOfTensor(tensor, RealPart);
      if (!reader_.isComplexTensor(tensor)) return real;
      return add("aten::hypot", {real, partOfTensor(tensor, ImaginaryPart)}, real->type);
    };
    Values results = callWith([&](Json argument, const Param& param) {
      return param.takesTensors() ? mapTensors(argument, magnitudeOf) : shared(argument, param);
    });
    require(!isSpectralNorm(results[0]->producer->args()) && !reader_.isComplexTensor(results_[0]), Code::Unsupported,
            "this use of {} is not supported on complex tensors; compute with their real and imaginary parts",
            resolved_.name);
    return {results};
  }

  /// Replaces `parts` with those of the tensor that they have been written to.
  void writeToSelf(Parts& parts) {
    require(!operands_.empty(), Code::Format, "{} has no tensor to write to", resolved_.name);
    int count = reader_.isComplexTensor(operands_[0]) ? 2 : 1;
    for (int index = 0; index < count; ++index) {
      Value* target = partOfTensor(operands_[0], static_cast<PartIndex>(index));
      reader_.refuseWriteToComplex(target);
      Value* written = add("aten::copy", {target, parts[index].at(0)}, target->type);
      written->producer->inPlace = true;
      parts[index] = {written};
    }
  }

  GraphReader& reader_;
  Json node_;
  const ResolvedOperator& resolved_;
  /// "add.Tensor" and "add", also for the in-place form. Empty for an operator that is not PyTorch's own.
  std::string_view overload_, name_;
  Names results_, operands_;
  bool touchesComplex_ = false;
  /// The results as the graph holds them, and as their parts.
  Types types_, partTypes_;
  /// What a rule calls on the parts.
  const Op* op_ = nullptr;
};

bool GraphReader::readComplex(Json node, const ResolvedOperator& resolved) {
  ComplexCall call(*this, node, resolved);
  if (!call.concernsComplex()) return false;
  call.read();
  return true;
}

bool GraphReader::isComplexTensor(Json tensor) const {
  if (tensor.key().starts_with("as_sym_") || tensor.key() == "as_none") return false;
  Json name = tensor["name"];
  if (!name) return false;
  auto meta = tensorMeta_.find(name.string());
  return meta != tensorMeta_.end() && partDtypeFromSchema(meta->second["dtype"].integer());
}

Value* GraphReader::currentValueOf(Json tensor) {
  Value* value = tensorNamed(tensor["name"].string());
  const Node* joined = isComplexTensor(tensor) ? value->from("aten::stack") : nullptr;
  return joined ? add(*joined->op, joined->arguments, {value->type}).result() : value;
}

void GraphReader::refuseWriteToComplex(const Value* target) const {
  require(std::ranges::count(sharedWithComplex_, storageOf(target)) == 0, Code::Unsupported,
          "the model writes to a complex input, or to memory that the result of view_as_real or conj shares; clone "
          "the tensor first");
}

namespace {

Type complexPortType(Type pairs) {
  require(!isHalf(pairs.dtype), Code::Unsupported,
          "a program cannot take or return complex32 tensors; use .to(torch.complex64)");
  require(pairs.rank() > 0, Code::Format, "a complex tensor is computed as a real one");
  pairs.shape.pop_back();
  return pairs.with(complexType(pairs.dtype));
}

}  // namespace

void GraphReader::takeAsComplex(Json argument, Value* input) {
  Json tensor = argument.find("as_tensor");
  if (!tensor || !isComplexTensor(tensor)) return;
  Type pairsType = std::exchange(input->type, complexPortType(input->type));
  Value* pairs = add("aten::view_as_real_copy", {input}, {pairsType}).result();
  sharedWithComplex_.push_back(pairs);
  bind(tensor, pairs);
}

Value* GraphReader::giveAsComplex(Json argument, Value* output) {
  Json tensor = argument.find("as_tensor");
  if (!tensor || !isComplexTensor(tensor) || output->from(kUnsupported)) return output;
  return add("aten::view_as_complex_copy", {output}, {complexPortType(output->type)}).result();
}

}  // namespace ptec
