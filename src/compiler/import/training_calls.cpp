// The part of `GraphReader` that knows calls which act as in training: dropout, and norms that update their statistics.
//
// Most come from a model that was exported without `eval()`, and are refused. An archive does not record the mode, so
// it is judged from where the call was made.
#include "compiler/decompose/training.h"
#include "compiler/import/graph_reader.h"

namespace ptec {
namespace {

std::string_view metadataText(Json node, std::string_view key) {
  Json text = node.find("metadata") ? node["metadata"].find(key) : Json();
  return text ? text.string() : "";
}

/// The source text that the innermost frame of the node's stack trace shows.
std::string_view innermostSource(Json node) {
  std::string_view trace = metadataText(node, "stack_trace");
  size_t frame = trace.rfind("File \"");
  size_t source = frame == std::string_view::npos ? frame : trace.find('\n', frame);
  return source == std::string_view::npos ? "" : trace.substr(source);
}

bool isInLayerOfTorch(Json node) {
  std::string_view stack = metadataText(node, "nn_module_stack");
  return stack.substr(stack.rfind(',') + 1).starts_with("torch.nn.modules.");
}

/// A model with weights must say that it means it. A plain function must only not follow a module's mode.
bool isMeantToActAsInTraining(Json node, bool hasWeights) {
  std::string_view source = innermostSource(node);
  auto says = [&](std::string_view text) { return source.find(text) != std::string_view::npos; };
  if (isInLayerOfTorch(node) || says(".training")) return false;
  return !hasWeights || says("training=True") || says("train=True");
}

[[noreturn]] void refuseTrainingMode(const Args& call) {
  require(!call.has("dropout_p"), Code::Unsupported,
          "attention with dropout is for training; call model.eval() before exporting, and let dropout_p be 0 then");
  std::string_view what = call.has("p") ? "dropout" : "a ReLU with random slopes";
  if (call.has("momentum")) what = "updating a norm's running statistics";
  fail(Code::Unsupported, "{} is for training; call model.eval() before exporting{}", what,
       call.has("use_input_stats") ? ""
                                   : ". To keep it, call it from torch.nn.functional, on one line, with training=True");
}

}  // namespace

bool GraphReader::readTrainingCall(Json node, const ResolvedOperator& resolved) {
  const Op* form = trainingFormOf(resolved.op ? resolved.op->name : resolved.name);
  if (!form) return false;
  std::vector<Arg> args =
      matchArguments(node, *form, [&](Json argument, const Param& param) { return readArgumentFor(argument, param); });
  form->complete(args);
  Args call(*form, args);
  if (!actsAsInTraining(call)) return false;
  if (!isMeantToActAsInTraining(node, hasWeights)) refuseTrainingMode(call);

  Builder b(graph_);
  b.loc = loc_;
  Vals values = b.call(*form, args);
  auto write = [&](const Arg& target, Val value) {
    Node& copy = add("aten::copy", {target, value}, {target.type()});
    copy.inPlace = true;
    return b[copy.result()];
  };
  Names results = resultsOf(node);
  Types types = recordedTypes(results);
  require(!results.empty() && results.size() <= values.size(), Code::Format, "{} cannot have {} results", form->name,
          results.size());
  if (resolved.name.ends_with('_')) values[0] = write(args[0], values[0]);
  // A norm that does not return its new statistics writes them.
  if (call.has("momentum") && results.size() < values.size()) {
    if (call.has("running_mean")) write(call.arg("running_mean"), values.end()[-2]);
    if (call.has("running_var")) write(call.arg("running_var"), values.back());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (values[i]) bind(results[i], values[i].to(types[i].dtype).value());
  }
  return true;
}

}  // namespace ptec
