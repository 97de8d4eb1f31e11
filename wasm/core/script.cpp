#include "script.h"

#include "requests.h"
#include "support/scanner.h"

namespace ptec {
namespace {

DType dtypeIn(Json name) {
  std::optional<DType> dtype = dtypeNamed(name.string());
  if (!dtype) fail(Code::Usage, "there is no dtype `{}`", name.string());
  return *dtype;
}

OwnedTensor dataOf(Json step) {
  return inputsFrom(step["data"], {{.name = std::string(step["name"].string()), .type = {dtypeIn(step["dtype"])}}})[0];
}

/// Reads the whole of `text` with `parse`.
auto parseAll(Json text, std::string_view what, auto parse) {
  Scanner in(text.string(), what);
  auto value = parse(in);
  if (!in.atEnd()) in.refuse("the end");
  return value;
}

}  // namespace

void Script::takeInputsOf(const Node& node) {
  auto learn = [&](const Sym& size) {
    size.forEachSymbol([&](const Atom& symbol) { symbols_[symbol.text] = Sym::symbol(symbol.text, symbol.range); });
  };
  for (const Arg& arg : node.arguments) arg.forEachSym(learn);
  node.forEachInput([&](const Value* input) {
    std::ranges::for_each(input->type.shape, learn);
    int64_t number = std::ssize(tensors_);
    tensors_.emplace(number, tracer_.input(format("input_{}", number), input->type));
  });
}

Method Script::run(Json block) { return tracer_.finish(play(block)); }

TracedTree Script::play(Json block) {
  for (Json step : block["steps"].items()) bind(step["results"], playStep(step));
  return {TreeSpec::parse(block["nesting"].string()), tensorsIn(block["outputs"]).leaves};
}

std::vector<Traced> Script::playStep(Json step) {
  std::string_view kind = step["kind"].string();
  if (kind == "cond") {
    auto ifTrue = [&] { return play(step["ifTrue"]); };
    auto ifFalse = [&] { return play(step["ifFalse"]); };
    return tracer_.cond(tensorNumbered(step["predicate"].integer()), ifTrue, ifFalse).leaves;
  }
  if (kind == "map") {
    auto body = [&](const TracedTree& row) {
      bind(step["row"], row.leaves);
      return play(step["body"]);
    };
    return tracer_.map(tensorsIn(step["tensors"]), body).leaves;
  }
  if (kind == "call") return call(step);
  if (kind == "input") return addInputs(step);
  if (kind == "constant") return {tracer_.constant(dataOf(step))};
  std::string name(step["name"].string());
  if (kind == "parameter") return {tracer_.parameter(name, dataOf(step))};
  if (kind == "buffer") return {tracer_.buffer(name, dataOf(step))};
  symbols_[name] = tracer_.dim(name, {step["min"].integer(), step["max"].integer()});
  return {};
}

std::vector<Traced> Script::addInputs(Json step) {
  Tree<Type> types(TreeSpec::parse(step["nesting"].string()), {});
  auto readSize = [&](Scanner& in) { return parseSym(in, [&](std::string_view name) { return sizeNamed(name); }); };
  for (Json type : step["types"].items()) {
    Shape& shape = types.leaves.emplace_back(dtypeIn(type["dtype"])).shape;
    for (Json size : type["shape"].items()) shape.push_back(parseAll(size, "a size", readSize));
  }
  return tracer_.inputs(std::string(step["name"].string()), types).leaves;
}

/// Arguments are spelled as in the text IR, except that a string has no quotes.
std::vector<Traced> Script::call(Json step) {
  const Op& op = ops_[step["op"].string()];
  std::vector<Json> given = step["args"].items();
  require(given.size() <= op.params.size(), Code::Shape, "{} takes {} arguments, not {}", op.name, op.params.size(),
          given.size());
  auto size = [&](std::string_view name) { return sizeNamed(name); };
  auto tensor = [&](std::string_view text) -> Operand* {
    int64_t number = -1;
    parseNumber(text, number);
    return tensorNumbered(number).value();
  };
  std::vector<Arg> args;
  for (Json text : given) {
    const Param& param = op.params[args.size()];
    if (param.kind == Param::Kind::String && text.string() != "None") {
      args.emplace_back(std::string(text.string()));
      continue;
    }
    auto readArg = [&](Scanner& in) { return parseArg(in, param, size, tensor); };
    args.push_back(parseAll(text, format("the argument `{}` of {}", param.name, op.name), readArg));
  }
  TracedList results = tracer_.call(op.name, std::move(args), step["inPlace"].boolean());
  require(step["results"].items().size() <= results.size(), Code::Usage, "{} gives {} tensors, not {}", op.name,
          results.size(), step["results"].items().size());
  return std::move(results);
}

TracedTree Script::tensorsIn(Json numbers) const {
  std::vector<TracedTree> tensors;
  for (Json number : numbers.items()) tensors.emplace_back(tensorNumbered(number.integer()));
  return TracedTree::list(tensors);
}

void Script::bind(Json numbers, std::span<const Traced> tensors) {
  size_t next = 0;
  for (Json number : numbers.items()) tensors_.insert_or_assign(number.integer(), tensors[next++]);
}

Traced Script::tensorNumbered(int64_t number) const {
  auto found = tensors_.find(number);
  require(found != tensors_.end(), Code::Usage, "this trace has no tensor %{}", number);
  return found->second;
}

/// "size_3_1" is dim 1 of tensor 3, and "last_3_1" its dim -1.
Sym Script::sizeNamed(std::string_view name) const {
  if (auto found = symbols_.find(name); found != symbols_.end()) return found->second;
  std::vector<std::string_view> parts = split(name, "_");
  int64_t number = 0, dim = 0;
  require(parts.size() == 3 && (parts[0] == "size" || parts[0] == "last") && parseNumber(parts[1], number) &&
              parseNumber(parts[2], dim),
          Code::Usage, "there is no dim `{}`; declare it with `dim`", name);
  return tensorNumbered(number).size(parts[0] == "last" ? -dim : dim);
}

}  // namespace ptec
