// The part of `GraphReader` that knows higher-order operators: control flow, and wrappers around a region.
#include "compiler/import/graph_reader.h"
#include "compiler/ir/structure.h"

namespace ptec {
namespace {

constexpr std::string_view kWrappers[] = {"wrap_with_set_grad_enabled", "wrap_with_autocast", "invoke_subgraph",
                                          "tag_activation_checkpoint"};

bool isGraph(Json argument) { return static_cast<bool>(argument.find("as_graph")); }

std::vector<Json> argumentsOf(Json node, size_t atLeast) {
  std::vector<Json> arguments;
  for (Json input : node["inputs"].items()) arguments.push_back(input["arg"]);
  require(arguments.size() >= atLeast, Code::Format, "a higher-order operator has {} arguments, but needs {}",
          arguments.size(), atLeast);
  return arguments;
}

/// Integers are not passed to bodies, which see the method's symbols anyway.
bool isPassed(Json input) { return !input.find("as_sym_int") && !input.find("as_int") && !input.find("as_none"); }

}  // namespace

Operands GraphReader::tensorsAmong(Json argument) {
  Json content = argument.variant();
  if (content.key() == "as_tensor") return {currentValueOf(content)};
  Operands tensors;
  if (content.key() != "as_tensors") return tensors;
  for (Json item : content.items()) {
    if (!sizeMeta_.contains(item["name"].string())) tensors.push_back(currentValueOf(item));
  }
  return tensors;
}

std::unique_ptr<Graph> GraphReader::readBody(Json argument) {
  Json source = argument["as_graph"]["graph"];
  std::unique_ptr<Graph> body = graph_.sibling();
  GraphReader reader(source, *body, symbols_, depth_ + 1);
  reader.hasWeights = hasWeights;
  reader.autocast_ = autocast_;
  reader.defined_ = defined_;
  std::vector<Json> inputs = source["inputs"].items();
  std::erase_if(inputs, [](Json input) { return !isPassed(input); });
  reader.addInputs(inputs);
  reader.readNodes();
  for (Json output : source["outputs"].items()) {
    body->outputs.push_back(reader.readOutput(output));
    require(body->outputs.back() != nullptr, Code::Unsupported,
            "a branch or loop body that returns None is not supported");
  }
  reader.finish();
  return body;
}

void GraphReader::readInline(Json node, bool autocast) {
  std::vector<Json> arguments = argumentsOf(node, 1);
  auto graph = std::ranges::find_if(arguments, isGraph);
  require(graph != arguments.end(), Code::Format, "a wrapper has no graph");
  Operands operands;
  for (auto rest = graph + 1; rest != arguments.end(); ++rest)
    std::ranges::copy(tensorsAmong(*rest), std::back_inserter(operands));

  Json source = (*graph)["as_graph"]["graph"];
  GraphReader reader(source, graph_, symbols_, depth_ + 1);
  reader.hasWeights = hasWeights;
  reader.autocast_ = autocast;
  reader.subclasses_ = subclasses_;
  auto operand = operands.begin();
  for (Json input : source["inputs"].items()) {
    if (!isPassed(input)) continue;
    require(input.find("as_tensor") && operand != operands.end(), Code::Unsupported,
            "this region takes something other than tensors and sizes");
    reader.values_[input["as_tensor"]["name"].string()] = asValue(*operand);
    ++operand;
  }
  reader.sharedWithComplex_ = sharedWithComplex_;
  reader.defined_ = defined_;
  reader.readNodes();
  sharedWithComplex_ = reader.sharedWithComplex_;
  layoutCopies_.insert(layoutCopies_.end(), reader.layoutCopies_.begin(), reader.layoutCopies_.end());

  Names results = resultsOf(node);
  Names outputs = source["outputs"].items();
  require(results.size() <= outputs.size(), Code::Format, "a region gives fewer results than its wrapper");
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].key() == "as_sym_int") continue;
    if (Value* output = reader.readOutput(outputs[i])) bind(results[i], output);
  }
}

void GraphReader::readHigherOrder(Json node, std::string_view name) {
  if (std::ranges::count(kWrappers, name) > 0) {
    bool autocast = name == "wrap_with_autocast" ? argumentsOf(node, 3)[2]["as_bool"].boolean() : autocast_;
    return readInline(node, autocast);
  }
  std::string_view op = kScan;
  if (name == "cond") op = kCond;
  if (name == "while_loop") op = kWhileLoop;
  require(op != kScan || name == "scan" || name == "map_impl", Code::Unsupported,
          "the higher-order operator {} is not supported", name);

  std::vector<Arg> args;
  std::vector<std::unique_ptr<Graph>> bodies;
  if (name == "map_impl") args.emplace_back(Operands());  // A scan that carries nothing.
  for (Json argument : argumentsOf(node, 3)) {
    if (isGraph(argument)) {
      bodies.push_back(readBody(argument));
    } else if (op == kCond && args.empty()) {
      args.emplace_back(tensorOf(readArgument(argument)));
    } else {
      args.emplace_back(tensorsAmong(argument));
    }
  }
  Names results = resultsOf(node);
  require(op != kWhileLoop || (!args.empty() && args[0].as<Operands>().size() == results.size()), Code::Unsupported,
          "a loop that carries Python numbers is not supported; carry them as tensors");
  Node& added = add(op, std::move(args), recordedTypes(results));
  added.bodies = std::move(bodies);
  for (size_t i = 0; i < results.size(); ++i) bind(results[i], added.results[i]);
}

}  // namespace ptec
