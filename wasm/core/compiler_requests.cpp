// Converting, describing and verifying models.
#include "files.h"
#include "graph_requests.h"
#include "imports.h"
#include "requests.h"
#include "service/option_table.h"

namespace ptec {
namespace {

void report(std::string_view stage, uint64_t done = 0, uint64_t total = 0) {
  js::progress(stage.data(), stage.size(), static_cast<double>(done), static_cast<double>(total));
}

std::map<std::string, std::vector<Sample>> calibrationFrom(Json samples, const Model& model) {
  std::map<std::string, std::vector<Sample>> calibration;
  for (Json sample : samples.items()) {
    Json name = sample.find("method");
    require(name || model.size() == 1, Code::Usage, "with several methods, give calibration as an object by method");
    auto method = name ? std::ranges::find(model, name.string(), &Method::name) : model.begin();
    if (method == model.end()) fail(Code::Usage, "calibration names `{}`, which is not a method", name.string());
    calibration[method->name].push_back(inputsFrom(sample["inputs"], inputPorts(*method)));
  }
  return calibration;
}

std::vector<VerifyCall> verifyCallsFrom(Json given, const MethodMetadata& signature) {
  std::vector<VerifyCall> calls;
  for (Json call : given.items()) {
    calls.push_back({inputsFrom(call["inputs"], signature.inputs)});
    if (Json expected = call.find("expected")) calls.back().expected = inputsFrom(expected, signature.outputs);
  }
  return calls;
}

/// Empty if the request has no such folder.
std::optional<Folder> folderFrom(Json given) {
  if (!given) return std::nullopt;
  Folder folder{std::string(given["name"].string())};
  for (Json file : given["files"].items()) folder.files.emplace_back(file.string());
  std::map<std::string, SourcePtr> sources;
  for (Json file : given["readable"].items()) sources.emplace(file["name"].string(), sourceFrom(file));
  folder.open = [sources = std::move(sources)](const std::string& file) {
    auto found = sources.find(file);
    require(found != sources.end(), Code::Format, "{} is named as a shard, but is no .safetensors file", file);
    return found->second;
  };
  return folder;
}

void readModel(Json arguments, ModelRequest& model) {
  model.checkpoint = folderFrom(arguments.find("checkpoint"));
  if (!model.checkpoint) model.files = {{sourceFrom(arguments["source"])}};
}

void convertModel(Json arguments, JsonWriter& reply) {
  ConvertRequest request;
  readOptions(arguments, optionsOf(request));
  for (Json file : arguments["models"].items())
    request.model.files.push_back({sourceFrom(file), std::string(file["method"].string())});
  request.model.checkpoint = folderFrom(arguments.find("checkpoint"));
  request.tokenizer = folderFrom(arguments.find("tokenizer"));
  Json calibration = arguments["calibration"];
  if (!calibration.items().empty())
    request.readCalibration = [&](const Model& model) { return calibrationFrom(calibration, model); };
  request.createProgram = [&] { return outputOf(handleOf(arguments["output"])); };
  Json weights = arguments.find("externalWeights");
  if (weights) request.createWeights = [&] { return outputOf(handleOf(weights)); };
  request.describes = arguments["describe"].boolean();
  reportProgress(request.options, report);

  report("read");
  reply.raw(serve(request).json());
}

void inspectFile(Json arguments, JsonWriter& reply) {
  InspectRequest request;
  readOptions(arguments, optionsOf(request));
  readModel(arguments, request.model);
  reportProgress(request.options, report);
  report("read");
  reply.raw(serve(request).json());
}

void examples(Json arguments, JsonWriter& reply) {
  Json method = arguments.find("method");
  reply.objects(exampleInputs(sourceFrom(arguments["source"]), method ? method.string() : ""),
                [&](const OwnedTensor& tensor) { giveTensor(reply, tensor.view()); });
}

void verifyProgram(Json arguments, JsonWriter& reply) {
  VerifyRequest request;
  readOptions(arguments, optionsOf(request));
  readModel(arguments, request.model);
  request.loadProgram = [&] {
    SourcePtr program = sourceFrom(arguments["program"]);
    Session session(program, request.load);
    report("verify");
    return std::pair(std::move(session), program);
  };
  Json calls = arguments["calls"];
  if (!calls.items().empty())
    request.readCalls = [&](const MethodMetadata& signature) { return verifyCallsFrom(calls, signature); };
  report("read");
  reply.raw(serve(request).toJson());
}

void choices(Json, JsonWriter& reply) {
  reply.object([&] {
    reply.key("backends").array(backendNames());
    reply.key("quantizations").array(quantizationNames());
  });
}

constexpr Request kRequests[] = {
    {"convert", convertModel}, {"inspect", inspectFile}, {"example-inputs", examples}, {"verify", verifyProgram},
    {"choices", choices},      {"trace", traceModel},    {"list-calls", listCalls},    {"replace-calls", replaceCalls}};

}  // namespace

std::span<const Request> compilerRequests() { return kRequests; }

}  // namespace ptec
