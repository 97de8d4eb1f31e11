#include "compiler/import/pt2.h"

#include "compiler/import/graph_reader.h"
#include "compiler/import/guard_inputs.h"
#include "compiler/import/nesting.h"
#include "compiler/ir/verify.h"

namespace ptec {
namespace {

struct LiftedKind {
  std::string_view tag, nameField;
  Role role;
};
constexpr LiftedKind kLifted[] = {{"parameter", "parameter_name", Role::Parameter},
                                  {"buffer", "buffer_name", Role::Buffer},
                                  {"tensor_constant", "tensor_constant_name", Role::Constant}};

constexpr std::pair<std::string_view, std::string_view> kMutations[] = {{"buffer_mutation", "buffer_name"},
                                                                        {"parameter_mutation", "parameter_name"},
                                                                        {"user_input_mutation", "user_input_name"}};

/// The symbols of the inputs' sizes that may be 0 or more, each once.
std::vector<std::string> symbolsFromZero(const InputShapes& inputs) {
  std::vector<std::string> symbols;
  auto note = [&](const Atom& symbol) {
    bool isNew = std::ranges::count(symbols, symbol.text) == 0;
    if (isNew && symbol.range.min == 0 && symbol.range.max > 0) symbols.push_back(symbol.text);
  };
  for (const auto& [input, shape] : inputs) {
    for (const Sym& size : shape) size.forEachSymbol(note);
  }
  return symbols;
}

class ProgramReader {
 public:
  ProgramReader(Pt2Archive& archive, const OpTable& ops)
      : archive_(archive),
        module_(archive.program()["graph_module"]),
        symbols_(archive.program()["range_constraints"]),
        method_{.graph = std::make_unique<Graph>(ops)},
        reader_(module_["graph"], *method_.graph, symbols_) {}

  ExportedProgram run(std::span<DimLimit> limits) {
    findInputs();
    apply(limits);
    reader_.addInputs(inputArguments_);
    for (size_t i = 0; i < inputArguments_.size(); ++i) {
      if (method_.inputs[i].role == Role::User) reader_.takeAsComplex(inputArguments_[i], method_.graph->inputs[i]);
    }
    readGuards();
    reader_.readNodes();
    refuseReshapedBuffers();
    readOutputs();
    reader_.finish();
    method_.inputNesting = treeSpec(module_, "in_spec");
    method_.outputNesting = treeSpec(module_, "out_spec");
    verifyStructure(method_);
    return {std::move(method_), std::move(placements_)};
  }

 private:
  /// Pairs the graph's inputs or outputs with the entries of the signature that say what they are.
  void forEachPort(std::string_view ports, std::string_view specs,
                   FunctionRef<void(Json argument, Json spec)> visit) const {
    std::vector<Json> arguments = module_["graph"][ports].items();
    std::vector<Json> meanings = module_["signature"][specs].items();
    require(arguments.size() == meanings.size(), Code::Format, "the signature does not list the graph's {}", ports);
    for (size_t i = 0; i < arguments.size(); ++i) visit(arguments[i], meanings[i].variant());
  }

  void findInputs() {
    std::vector<std::string> names = inputNames(module_);
    forEachPort("inputs", "input_specs", [&](Json argument, Json spec) {
      Json content = argument.variant();
      const auto* lifted = std::ranges::find(kLifted, spec.key(), &LiftedKind::tag);
      if (lifted != std::end(kLifted)) {
        reader_.hasWeights |= lifted->role != Role::Constant;
        std::string_view name = spec[lifted->nameField].string();
        if (std::optional<TensorSubclass> subclass = archive_.subclass(name))
          return reader_.addSubclass(argument, name, *std::move(subclass));
        ArchivedTensor archived = archive_.tensor(name);
        method_.inputs.push_back({std::string(name), lifted->role, archived.tensor});
        placements_.emplace(name, archived.placement);
      } else {
        require(spec.key() == "user_input" || spec.key() == "constant_input", Code::Unsupported,
                "the model has a {} among its inputs, which is not supported", spec.key());
        size_t position = userArguments_.size();
        userArguments_.push_back(argument);
        // The graph is specialized to any other argument, so callers do not pass it.
        bool isTensor = content.key() == "as_tensor";
        bool isDynamicNumber = content.key().starts_with("as_sym_") && content.find("as_name");
        if (!isTensor && !isDynamicNumber) return;
        std::string_view own = content[isTensor ? "name" : "as_name"].string();
        method_.inputs.push_back({position < names.size() ? names[position] : std::string(own)});
      }
      inputArguments_.push_back(argument);
    });
  }

  void apply(std::span<DimLimit> limits) {
    InputShapes inputs;
    for (size_t i = 0; i < inputArguments_.size(); ++i) {
      Json tensor = inputArguments_[i].find("as_tensor");
      if (tensor && method_.inputs[i].role == Role::User)
        inputs.emplace_back(method_.inputs[i].name, reader_.typeOf(tensor["name"].string()).shape);
    }
    std::map<std::string, int64_t> minima = symbolMinima(limits, inputs);
    for (const auto& [symbol, min] : minima) symbols_.setMinimum(symbol, min);
    method_.defaultZeroMinima = symbolsFromZero(inputs);
    std::erase_if(method_.defaultZeroMinima, [&](const std::string& symbol) { return minima.contains(symbol); });
    auto isSymbol = [&](const std::string& name) { return symbols_.contains(name); };
    for (const auto& [symbol, max] : symbolMaxima(limits, inputs, isSymbol)) symbols_.limit(symbol, max);
  }

  void readGuards() {
    std::vector<std::string_view> guards;
    for (Json code : archive_.program().find("guards_code").items()) guards.push_back(code.string());
    if (guards.empty()) return;
    GuardInputs inputs(module_, userArguments_, reader_);
    addGuards(*method_.graph, guards, [&](const GuardTerm& term) { return inputs.resolve(term); });
  }

  /// A call such as `buffer.t_()` is read as a view, but in PyTorch the next call would start from its result.
  void refuseReshapedBuffers() {
    const Values& inputs = method_.graph->inputs;
    for (const Node* node : method_.graph->nodes) {
      // Any call on a complex buffer selects its parts first.
      if (!node->op->isView() || !node->loc || node->is("aten::select.int")) continue;
      std::string_view name = split(node->loc->op, ".")[0];
      if (!name.ends_with('_') || name == "aten::detach_" || name.ends_with("dropout_")) continue;
      const Node* part = node->input() ? node->input()->from("aten::select.int") : nullptr;
      const Value* target = part && part->loc == node->loc ? part->input() : node->input();
      size_t position = std::ranges::find(inputs, target) - inputs.begin();
      if (position == inputs.size() || method_.inputs[position].role == Role::User) continue;
      locate(node->loc, [&] {
        fail(Code::Unsupported, "the model changes the shape or strides of `{}` in place; use a view of it instead",
             method_.inputs[position].name);
      });
    }
  }

  /// The input that a mutation writes. A user's input is named as in the graph, and any other by its qualified name.
  size_t targetOf(std::string_view mutation, std::string_view name) const {
    bool writesUserInput = mutation == "user_input_mutation";
    for (size_t i = 0; i < method_.inputs.size(); ++i) {
      bool isUserInput = method_.inputs[i].role == Role::User;
      const std::string& inputName = isUserInput ? method_.graph->inputs[i]->name : method_.inputs[i].name;
      if (isUserInput == writesUserInput && inputName == name) return i;
    }
    fail(Code::Format, "the graph writes to `{}`, which is not one of its inputs", name);
  }

  void readOutputs() {
    std::vector<std::string> names = outputNames(module_);
    size_t leaf = 0;
    forEachPort("outputs", "output_specs", [&](Json argument, Json spec) {
      Output output;
      for (auto [tag, field] : kMutations) {
        if (spec.key() == tag) output.writes = targetOf(tag, spec[field].string());
      }
      if (!output.writes) {
        require(spec.key() == "user_output", Code::Unsupported,
                "the model has a {} among its outputs; export it for inference", spec.key());
        output.name = leaf < names.size() ? names[leaf] : format("output.{}", leaf);
        output.isNumber = argument.variant().key() != "as_tensor";
        ++leaf;
      }
      if (Value* value = reader_.readOutput(argument)) {
        require(!output.writes || !isComplex(method_.graph->inputs[*output.writes]->type.dtype), Code::Unsupported,
                "the model writes to a complex input; clone the input first");
        method_.graph->outputs.push_back(output.writes ? value : reader_.giveAsComplex(argument, value));
        method_.outputs.push_back(std::move(output));
      }
    });
  }

  Pt2Archive& archive_;
  Json module_;
  Symbols symbols_;
  Method method_;
  GraphReader reader_;
  /// The arguments that become the graph's inputs.
  std::vector<Json> inputArguments_;
  /// One for each leaf of the user's arguments, even if it was fixed on export.
  std::vector<Json> userArguments_;
  Placements placements_;
};

}  // namespace

ExportedProgram readPt2(Pt2Archive& archive, const OpTable& ops, std::span<DimLimit> limits) {
  return ProgramReader(archive, ops).run(limits);
}

}  // namespace ptec
