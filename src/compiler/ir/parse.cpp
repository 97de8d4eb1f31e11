#include <map>

#include "compiler/ir/structure.h"
#include "compiler/ir/verify.h"
#include "ptec/compiler/ir/builder.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/ops/infer.h"
#include "support/scanner.h"

namespace ptec {
namespace {

/// Reads one method.
class Parser {
 public:
  Parser(Scanner& in, const OpTable& ops, const std::map<std::string, int64_t>& maxima,
         const std::map<std::string, int64_t>& minima)
      : in_(in), maxima_(maxima), minima_(minima) {
    method_.graph = std::make_unique<Graph>(ops);
  }

  Method run() {
    while (in_.acceptWord("symbol")) parseSymbol();
    parseGraph(*method_.graph);
    verifyStructure(method_);
    return std::move(method_);
  }

 private:
  using Scope = std::map<std::string_view, Value*>;
  struct Declaration {
    std::string_view name;
    std::optional<Type> type;
  };

  void parseSymbol() {
    std::string name(in_.word());
    Range range;
    in_.expect("in");
    in_.expect("[");
    if (in_.peek() != '.') range.min = in_.integer();
    in_.expect("..");
    if (in_.peek() != ']') range.max = in_.integer();
    in_.expect("]");
    if (name.empty() || range.min > range.max) in_.refuse("a symbol with a range that is not empty");
    if (auto limit = minima_.find(name); limit != minima_.end()) range.min = limit->second;
    if (auto limit = maxima_.find(name); limit != maxima_.end()) range.max = std::min(range.max, limit->second);
    require(range.max >= range.min, Code::Input, "--max-dim leaves no size for {}, which is at least {}", name,
            range.min);
    method_.graph->reserveSymbol(name);
    symbols_[name] = Sym::symbol(name, range);
  }

  template <class Map>
  auto lookUp(const Map& defined, std::string_view name) {
    auto found = defined.find(name);
    if (found == defined.end()) in_.refuse(format("a name that is defined above, not `{}`,", name));
    return found->second;
  }

  Type parseType() {
    Type type;
    type.weak = in_.acceptWord("weak");
    std::optional<DType> dtype = dtypeNamed(in_.word());
    if (!dtype) in_.refuse("a dtype");
    type.dtype = *dtype;
    in_.expect("[");
    in_.list("]", [&] {
      type.shape.push_back(parseSym(in_, [&](std::string_view name) { return lookUp(symbols_, name); }));
    });
    if (std::ranges::any_of(type.shape, [](const Sym& size) { return size.upperBound() < 0; }))
      in_.refuse("sizes that are not negative");
    return type;
  }

  Declaration parseDeclaration() {
    in_.expect("%");
    Declaration declaration{in_.word()};
    if (in_.accept(":")) declaration.type = parseType();
    return declaration;
  }

  Declaration parseTypedDeclaration() {
    Declaration declaration = parseDeclaration();
    if (!declaration.type) in_.refuse("a type");
    return declaration;
  }

  Value* parseUse(const Scope& scope) {
    in_.expect("%");
    return lookUp(scope, in_.word());
  }

  void define(Scope& scope, std::string_view name, Value* value) {
    if (name.empty() || !scope.emplace(name, value).second) in_.refuse("a new name");
    if (!std::isdigit(static_cast<unsigned char>(name[0]))) value->name = name;
  }

  ConstantPtr parseElements(const Type& type) {
    Dims sizes = fixedDims(type.shape);
    if (in_.accept("...")) {
      return Constant::stored(type.dtype, sizes, []() -> Blob {
        fail(Code::Format, "the text leaves out a constant's elements; write it with `ptec opt -o`, which keeps them");
      });
    }
    std::vector<uint8_t> bytes;
    size_t width = elementSize(type.dtype);
    in_.expect("[");
    in_.list("]", [&] {
      bytes.resize(bytes.size() + width);
      parseElement(type.dtype, &bytes[bytes.size() - width]);
    });
    if (bytes.size() != type.maxBytes()) in_.refuse(format("{} elements", type.numel()));
    return Constant::of({type.dtype, sizes, Buffer::copyOf(bytes)});
  }

  void parseElement(DType dtype, uint8_t* destination) {
    std::string_view word = in_.word("+-.");
    int64_t integer = word == "True" ? 1 : 0;
    double number = 0;
    alignas(double) std::array<uint8_t, sizeof(double)> element{};
    if (isFloat(dtype) && parseNumber(word, number)) {
      convertElements(DType::F64, &number, 1, dtype, element.data(), 1);
    } else if (word == "True" || word == "False" || parseNumber(word, integer)) {
      convertElements(DType::I64, &integer, 1, dtype, element.data(), 1);
    } else {
      in_.refuse("a number");
    }
    std::memcpy(destination, element.data(), elementSize(dtype));
  }

  void parseInput(Graph& graph, Scope& scope) {
    Input input;
    for (Role role : {Role::Parameter, Role::Buffer, Role::Constant, Role::State}) {
      if (isMain(graph) && in_.acceptWord(toString(role))) input.role = role;
    }
    auto [name, type] = parseTypedDeclaration();
    define(scope, name, graph.addInput(*type));
    if (!isMain(graph)) return;
    input.name = in_.acceptWord("as") ? in_.quoted() : graph.inputs.back()->name;
    if (input.role != Role::User) {
      in_.expect("=");
      input.data = parseElements(*type);
    }
    method_.inputs.push_back(std::move(input));
  }

  void parseOutput(Graph& graph, const Scope& scope) {
    graph.outputs.push_back(parseUse(scope));
    if (!isMain(graph)) return;
    Output& output = method_.outputs.emplace_back();
    if (in_.acceptWord("as")) output.name = in_.quoted();
    if (in_.acceptWord("into")) output.writes = std::ranges::find(graph.inputs, parseUse(scope)) - graph.inputs.begin();
  }

  void parseGraph(Graph& graph) {
    Scope scope;
    in_.expect("graph");
    if (isMain(graph) && in_.peek() != '(') method_.name = in_.word();
    in_.expect("(");
    in_.list(")", [&] { parseInput(graph, scope); });
    in_.expect("{");
    while (!in_.acceptWord("return")) {
      parseStatement(graph, scope);
      in_.accept(";");
    }
    in_.list("}", [&] { parseOutput(graph, scope); });
  }

  std::unique_ptr<Graph> parseBody(const Graph& parent) {
    std::unique_ptr<Graph> body = parent.sibling();
    parseGraph(*body);
    return body;
  }

  void parseStatement(Graph& graph, Scope& scope) {
    std::vector<Declaration> results;
    if (in_.peek() == '%') in_.list("=", [&] { results.push_back(parseDeclaration()); });
    if (!in_.acceptWord("constant")) return parseNode(graph, scope, results);
    if (results.size() != 1 || !results[0].type) in_.refuse("one typed name for the constant");
    Value* constant = graph.addConstant(parseElements(*results[0].type));
    constant->type = *results[0].type;
    define(scope, results[0].name, constant);
  }

  void parseNode(Graph& graph, Scope& scope, const std::vector<Declaration>& results) {
    bool pinned = in_.acceptWord("pinned");
    bool inPlace = in_.acceptWord("inplace");
    std::string_view name = in_.word(":.");
    if (name.empty()) in_.refuse("an operator");
    const Op& op = graph.ops()[name];
    std::vector<Arg> args;
    in_.expect("(");
    in_.list(")", [&] {
      if (args.size() == op.params.size()) in_.refuse("no more arguments");
      args.push_back(parseArg(
          in_, op.params[args.size()], [&](std::string_view symbol) { return lookUp(symbols_, symbol); },
          [&](std::string_view value) -> Operand* { return lookUp(scope, value); }));
    });
    std::vector<std::unique_ptr<Graph>> bodies;
    if (in_.accept("{")) {
      while (!in_.accept("}")) bodies.push_back(in_.nested([&] { return parseBody(graph); }));
    }

    std::string nodeName(results.empty() ? "" : results[0].name);
    Loc loc = std::make_shared<Location>(Location{nodeName, std::string(op.name)});
    Types types = locate(loc, [&] {
      op.complete(args);
      Types declared;
      for (const Declaration& result : results) {
        if (result.type) declared.push_back(*result.type);
      }
      if (declared.size() == results.size()) return declared;
      return bodies.empty() ? inferTypes(graph.ops(), op, args) : inferFromBodies({op, args}, bodies);
    });
    if (types.size() != results.size()) in_.refuse(format("{} names for the results of {}", types.size(), op.name));
    Node& node = graph.addNode(op, std::move(args), types, loc);
    node.bodies = std::move(bodies);
    node.pinned = pinned;
    node.inPlace = inPlace;
    graph.nameUnknownSizes(node);
    for (size_t i = 0; i < results.size(); ++i) define(scope, results[i].name, node.results[i]);
  }

  bool isMain(const Graph& graph) const { return &graph == method_.graph.get(); }

  Scanner& in_;
  const std::map<std::string, int64_t>& maxima_;
  const std::map<std::string, int64_t>& minima_;
  Method method_;
  std::map<std::string, Sym, std::less<>> symbols_;
};

}  // namespace

Model parseModel(std::string_view text, std::string_view name, const OpTable& ops,
                 const std::map<std::string, int64_t>& maxima, const std::map<std::string, int64_t>& minima) {
  Scanner in(text, name);
  Model model;
  do {
    model.push_back(Parser(in, ops, maxima, minima).run());
  } while (!in.atEnd());
  return model;
}

}  // namespace ptec
