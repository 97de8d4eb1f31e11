#include "ptec/compiler/import/trace.h"

#include <set>

#include "compiler/ir/structure.h"
#include "compiler/ir/verify.h"
#include "ptec/compiler/ir/copy.h"

namespace ptec {
namespace {

using Captures = std::vector<std::pair<Value*, Value*>>;

Value* inputFor(const Captures& captures, const Value* outer) {
  auto found = std::ranges::find(captures, outer, &Captures::value_type::first);
  return found == captures.end() ? nullptr : found->second;
}

/// Whether a result has a size that none of the arguments tells.
bool definesSize(const Node& node) {
  std::set<std::string> known;
  auto learn = [&](const Sym& size) { size.forEachSymbol([&](const Atom& symbol) { known.insert(symbol.text); }); };
  for (const Arg& arg : node.arguments) arg.forEachSym(learn);
  node.forEachInput([&](const Value* input) { std::ranges::for_each(input->type.shape, learn); });
  size_t told = known.size();
  for (const Value* result : node.results) std::ranges::for_each(result->type.shape, learn);
  return known.size() > told;
}

/// PyTorch lets strides decide whether `reshape` and its like copy. A trace has none, so any view is copied.
bool copies(const Node& node) {
  if (!node.op->has(MayCopy) || node.results.size() != 1 || !node.input()) return false;
  const Node* source = node.input()->producer;
  while (source && source->inPlace) source = source->input()->producer;
  bool changesDtype = node.result()->type.dtype != node.input()->type.dtype;
  bool asksForCopy = node.args().has("copy") && node.args().flag("copy");
  bool readsView = source && source->op->isView() && !source->op->has(MayCopy);
  return changesDtype || asksForCopy || readsView;
}

/// Checks an argument of an included method, and learns what the method's symbols stand for.
void bindSizes(const std::string& name, const Type& wanted, const Type& given, std::map<std::string, Sym>& sizes) {
  bool fits = wanted.dtype == given.dtype && wanted.rank() == given.rank();
  for (int d = 0; fits && d < wanted.rank(); ++d) {
    if (std::optional<Affine> size = asAffine(wanted.shape[d])) {
      sizes.emplace(size->symbol->text, (given.shape[d] - size->offset) / size->scale);
      Range range = sizes.at(size->symbol->text).range();
      require(size->symbol->range.contains(range.min) && size->symbol->range.contains(range.max), Code::Shape,
              "dim {} of `{}` must stay between {} and {}, which {} may not", d, name, wanted.shape[d].range().min,
              wanted.shape[d].range().max, given.shape[d]);
    }
    auto valueOf = [&](const Atom& symbol) {
      return sizes.contains(symbol.text) ? sizes[symbol.text] : Sym::unknown(symbol.range);
    };
    fits = given.shape[d] == wanted.shape[d].substitute(valueOf);
  }
  require(fits, Code::Shape, "the input `{}` must be {}, not {}", name, wanted, given);
}

}  // namespace

Types typesOfCall(const Graph& graph, const Op& op, std::vector<Arg> args) {
  std::unique_ptr<Graph> scratch = graph.sibling();
  for (Arg& arg : args) {
    arg.forEachOperand([&](Operand*& operand) {
      const Value* value = asValue(operand);
      operand = value->constant ? scratch->addConstant(value->constant) : scratch->addInput({});
      operand->type = value->type;
    });
  }
  Builder builder(*scratch);
  Types types;
  for (Val result : builder.call(op, std::move(args))) types.push_back(result ? result.type() : Type());
  return types;
}

Traced::operator bool() const {
  fail(Code::Usage,
       "a traced tensor has no value to branch on, and the trace would keep only one side; use Tracer::cond");
}

TracedList::operator Arg() const {
  Operands operands;
  for (Traced item : *this) operands.push_back(item.value());
  return operands;
}

Tracer::Tracer(const OpTable& ops, std::string methodName)
    : method_{std::move(methodName), std::make_unique<Graph>(ops)}, scopes_{{method_.graph.get()}} {}

Traced Tracer::first(const TracedList& results) {
  require(!results.empty(), Code::Usage, "this operator has no result; use `call` or `ops`");
  return results[0];
}

Graph& Tracer::current() const {
  require(method_.graph != nullptr, Code::Usage, "this trace is finished");
  return *scopes_.back().graph;
}

Traced Tracer::own(Value* value, const Graph& graph) {
  owners_[value] = &graph;
  return {*this, value};
}

Value* Tracer::reach(Value* value, size_t depth) {
  Scope& scope = scopes_[depth];
  if (auto owner = owners_.find(value); owner != owners_.end() && owner->second == scope.graph) return value;
  require(depth > 0, Code::Usage,
          "a tensor is used outside the branch, map or trace that computed it; return it from there");
  Value* outer = reach(value, depth - 1);
  if (Value* input = inputFor(scope.captures, outer)) return input;
  Value* input = own(scope.graph->addInput(outer->type, outer->name), *scope.graph).value();
  return scope.captures.emplace_back(outer, input).second;
}

Loc Tracer::locationOf(const Op& op) const {
  return std::make_shared<Location>(Location{.op = std::string(op.name), .module = module});
}

Sym Tracer::dim(const std::string& name, Range range) {
  bool isWord = !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
                std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  require(isWord && !dims_.contains(name), Code::Usage, "a dim needs a word of its own as its name, not `{}`", name);
  require(0 <= range.min && range.min < range.max, Code::Usage,
          "the dim `{}` needs a minimum of at least 0, and a larger maximum", name);
  current().reserveSymbol(name);
  Sym symbol = Sym::symbol(name, range);
  dims_[name] = symbol;
  return symbol;
}

Traced Tracer::addInput(Input input, Type type) {
  current();  // Refuses a trace that is finished.
  require(!input.name.empty() && std::ranges::count(method_.inputs, input.name, &Input::name) == 0, Code::Usage,
          "each input, parameter and buffer needs a name of its own, not `{}`", input.name);
  for (const Sym& size : type.shape)
    require(size.range().min >= 0, Code::Shape, "`{}` has a size that may be negative: {}", input.name, type);
  Value* value = method_.graph->addInput(std::move(type), input.name);
  method_.inputs.push_back(std::move(input));
  return own(value, *method_.graph);
}

Traced Tracer::input(const std::string& name, Type type) { return inputs(name, std::move(type)).leaf(); }

TracedTree Tracer::inputs(const std::string& name, const Tree<Type>& types) {
  TracedTree tensors(types.spec, {});
  for (const std::string& leaf : types.spec.leafNames(name))
    tensors.leaves.push_back(addInput({leaf}, types.leaves[tensors.leaves.size()]));
  arguments_.push_back(types.spec);
  return tensors;
}

Traced Tracer::parameter(const std::string& name, OwnedTensor data) {
  return parameter(name, Constant::of(std::move(data)));
}

Traced Tracer::parameter(const std::string& name, const ConstantPtr& data) {
  return addInput({name, Role::Parameter, data}, data->type());
}

Traced Tracer::buffer(const std::string& name, OwnedTensor data) { return buffer(name, Constant::of(std::move(data))); }

Traced Tracer::buffer(const std::string& name, const ConstantPtr& data) {
  return addInput({name, Role::Buffer, data}, data->type());
}

Traced Tracer::constant(OwnedTensor data) {
  return own(current().addConstant(Constant::of(std::move(data))), current());
}

TracedList Tracer::call(std::string_view name, std::vector<Arg> args, bool inPlace) {
  Graph& graph = current();
  const Op& op = graph.ops()[format("{}{}", name.find("::") == std::string_view::npos ? "aten::" : "", name)];
  Loc loc = locationOf(op);
  Types types = locate(loc, [&] {
    for (Arg& arg : args) arg.forEachOperand([&](Operand*& operand) { operand = reach(asValue(operand)); });
    op.complete(args);
    Types inferred = typesOfCall(graph, op, args);
    if (!inPlace) return inferred;
    const Type& target = Args(op, args).self();
    require(!op.isView() && inferred.size() == 1 && mayEqual(inferred[0].shape, target.shape) &&
                category(inferred[0].dtype) <= category(target.dtype),
            Code::Shape, "the result ({}) cannot be written into {}", join(inferred), target);
    return Types{target};
  });
  Node& node = graph.addNode(op, std::move(args), types, loc);
  node.inPlace = inPlace;
  node.pinned = definesSize(node);
  TracedList results;
  for (Value* result : node.results) results.push_back(own(result, graph));
  return copies(node) ? TracedList{results[0].op("clone")} : results;
}

Tracer::Body Tracer::traceBody(FunctionRef<TracedTree(Graph&)> trace) {
  Body body{current().sibling()};
  scopes_.push_back({body.graph.get()});
  try {
    TracedTree outputs = trace(*body.graph);
    for (Traced output : outputs.leaves) body.graph->outputs.push_back(reach(output.value()));
    body.outputs = std::move(outputs.spec);
  } catch (...) {
    scopes_.pop_back();
    abandoned_.push_back(std::move(body.graph));
    throw;
  }
  body.captures = std::move(scopes_.back().captures);
  scopes_.pop_back();
  return body;
}

TracedTree Tracer::callBodies(std::string_view name, std::vector<Arg> args, std::span<Body> bodies) {
  // Every body takes all that any of them uses, in one order.
  Operands operands;
  for (const Body& body : bodies) {
    for (auto [outer, inner] : body.captures) {
      if (std::ranges::count(operands, outer) == 0) operands.push_back(outer);
    }
  }
  std::vector<std::unique_ptr<Graph>> graphs;
  for (Body& body : bodies) {
    Graph& graph = *graphs.emplace_back(std::move(body.graph));
    graph.inputs.resize(graph.inputs.size() - body.captures.size());
    for (Operand* operand : operands) {
      if (Value* input = inputFor(body.captures, asValue(operand))) {
        graph.inputs.push_back(input);
      } else {
        graph.addInput(operand->type);
      }
    }
  }
  args.emplace_back(std::move(operands));

  const Op& op = current().ops()[name];
  Builder builder(current());
  builder.loc = locationOf(op);
  TracedTree results(bodies[0].outputs, {});
  Vals values = locate(builder.loc, [&] { return builder.call(op, std::move(args), std::move(graphs)); });
  for (Val value : values) results.leaves.push_back(own(value.value(), current()));
  return results;
}

TracedTree Tracer::cond(Traced predicate, Branch ifTrue, Branch ifFalse) {
  Body bodies[] = {traceBody([&](Graph&) { return ifTrue(); }), traceBody([&](Graph&) { return ifFalse(); })};
  require(bodies[0].outputs == bodies[1].outputs, Code::Shape, "the branches nest their results differently");
  return callBodies(kCond, {reach(predicate.value())}, bodies);
}

TracedTree Tracer::map(const TracedTree& tensors, RowFunction function) {
  const Op& scan = current().ops()[kScan];
  Operands sliced;
  for (Traced tensor : tensors.leaves) sliced.push_back(reach(tensor.value()));
  std::vector<Arg> args{Operands(), sliced, Operands()};
  Types rowTypes = bodyInputTypes({scan, args});
  Body body = traceBody([&](Graph& graph) {
    TracedTree row(tensors.spec, {});
    for (const Type& type : rowTypes) row.leaves.push_back(own(graph.addInput(type), graph));
    return function(row);
  });
  args.pop_back();
  return callBodies(kScan, std::move(args), {&body, 1});
}

TracedTree Tracer::include(const std::string& name, const Method& callee, const TracedTree& arguments) {
  Graph& graph = current();
  auto wanted = std::ranges::count(callee.inputs, Role::User, &Input::role);
  require(std::ssize(arguments.leaves) == wanted, Code::Shape, "`{}` takes {} tensors, not {}", name, wanted,
          arguments.leaves.size());
  std::map<std::string, Sym> sizes;
  Values inputs;
  auto argument = arguments.leaves.begin();
  for (Input input : callee.inputs) {
    const Type& type = callee.graph->inputs[inputs.size()]->type;
    input.name = format("{}.{}", name, input.name);
    auto known = std::ranges::find(method_.inputs, input.name, &Input::name);
    if (input.role == Role::User) {
      inputs.push_back(reach(argument->value()));
      ++argument;
      bindSizes(input.name, type, inputs.back()->type, sizes);
    } else if (known != method_.inputs.end() && known->data == input.data) {
      inputs.push_back(reach(method_.graph->inputs[known - method_.inputs.begin()]));
    } else {
      inputs.push_back(reach(addInput(std::move(input), type).value()));
    }
  }

  // Sizes that the callee finds in its data get new names for each call.
  ++inclusions_;
  auto renamed = [&](const Atom& symbol) {
    sizes.try_emplace(symbol.text, Sym::symbol(format("_{}_{}", inclusions_, symbol.text), symbol.range));
    return sizes.at(symbol.text);
  };
  Values outputs = copyNodes(*callee.graph, graph, inputs, [&](const Sym& size) { return size.substitute(renamed); });
  TracedList values;
  for (Value* output : outputs) {
    // An input that is given back must not see the writes that follow.
    values.push_back(std::ranges::count(inputs, output) > 0 ? own(output, graph).op("clone") : own(output, graph));
  }
  std::vector<Traced> results;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::optional<size_t> target = callee.outputs[i].writes) {
      Traced(*this, inputs[*target]).update("copy", values[i]);
    } else {
      results.push_back(values[i]);
    }
  }
  return {nestingOfOutputs(callee.outputNesting, results.size()), results};
}

Method Tracer::finish(const TracedTree& outputs) {
  Graph& graph = current();
  require(scopes_.size() == 1, Code::Usage, "a trace cannot finish inside a branch or map");
  Values values;
  for (Traced output : outputs.leaves) values.push_back(reach(output.value()));
  graph.outputs = std::move(values);
  for (std::string& name : outputs.spec.outputNames()) method_.outputs.push_back({std::move(name)});
  method_.inputNesting = TreeSpec::ofArguments(arguments_).text();
  method_.outputNesting = outputs.spec.text();
  nameDelegates(graph);
  verifyStructure(method_);
  return std::move(method_);
}

}  // namespace ptec
