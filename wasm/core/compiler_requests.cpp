// Converting, describing and verifying models.
#include "files.h"
#include "graph_requests.h"
#include "imports.h"
#include "requests.h"
#include "service/describe_model.h"
#include "service/verify/verify_model.h"
#include "session/describe.h"
#include "session/json_parts.h"
#include "session/stock_release.h"

namespace ptec {
namespace {

void report(std::string_view stage, uint64_t done = 0, uint64_t total = 0) {
  js::progress(stage.data(), stage.size(), static_cast<double>(done), static_cast<double>(total));
}

std::unique_ptr<OutputFile> outputFrom(Json file) {
  return file ? outputOf(static_cast<int>(file["file"].integer())) : nullptr;
}

Model modelFrom(std::span<const ModelFile> files, Json arguments) {
  std::vector<DimLimit> limits;
  for (Json limit : arguments.find("maxDim").items()) limits.push_back(parseDimLimit(limit.string()));
  report("read");
  return loadModel(files, std::move(limits));
}

ConvertOptions optionsFrom(Json arguments) {
  ConvertOptions options;
  CompileOptions settings;
  for (Json setting : arguments.find("settings").items())
    settings.emplace_back(setting["name"].string(), setting["value"].string());
  Json backend = arguments.find("backend");
  options.useBackend(backend ? backend.string() : backendNames()[0], settings);
  if (Json mode = arguments.find("quantize")) options.quantization = quantizationNamed(mode.string());
  for (Json path : arguments.find("quantizeExclude").items()) options.quantizationExcludes.emplace_back(path.string());
  if (Json flag = arguments.find("requireStock")) options.requireStock = flag.boolean();
  options.passManager.before = [](const Pass& pass, const Method&) { report(pass.name); };
  // Each report is a message to another thread, so there is one for each hundredth.
  options.progress = [next = uint64_t{0}](uint64_t done, uint64_t total) mutable {
    if (done < next && done < total) return;
    next = done + total / 100;
    report("write", done, total);
  };
  return options;
}

void addCalibration(Json calibration, const Model& model, ConvertOptions& options) {
  for (Json sample : calibration.items()) {
    require(options.quantization == Quantization::Int8, Code::Usage, "only int8 quantization uses calibration");
    Json name = sample.find("method");
    require(name || model.size() == 1, Code::Usage, "with several methods, give calibration as an object by method");
    auto method = name ? std::ranges::find(model, name.string(), &Method::name) : model.begin();
    if (method == model.end()) fail(Code::Usage, "calibration names `{}`, which is not a method", name.string());
    options.calibration[method->name].push_back(inputsFrom(sample["inputs"], inputPorts(*method)));
  }
}

void writeConversion(JsonWriter& reply, const Conversion& conversion) {
  size_t undelegated = std::ranges::count(conversion.assignments, "", &Assignment::target);
  reply.field("program_bytes", conversion.programBytes);
  reply.field("external_bytes", conversion.externalBytes);
  reply.field("planned_bytes", conversion.arenaBytes + conversion.stateBytes);
  reply.field("kernel_calls", conversion.kernelCalls);
  reply.field("delegate_calls", conversion.delegateCalls);
  reply.field("delegated", conversion.assignments.size() - undelegated);
  reply.key("not_in_stock_runtime").array(conversion.ownOperators);
  if (conversion.ownOperators.empty())
    reply.field("oldest_executorch", oldestStockRelease(conversion.kernels, conversion.delegates).version);
  reply.key("quantization_loss").objects(conversion.losses, [&](const QuantizationLoss& loss) {
    reply.field("method", loss.method);
    reply.field("summary", loss.summary());
  });
  reply.key("left_out").objects(leftOut(conversion), [&](const LeftOut& group) {
    reply.field("op", group.op);
    reply.field("reason", group.reason);
    reply.field("count", group.count);
    writeLocation(reply, group.loc);
  });
}

void convertModel(Json arguments, JsonWriter& reply) {
  ConvertOptions options = optionsFrom(arguments);
  std::vector<ModelFile> files;
  for (Json file : arguments["models"].items())
    files.push_back({sourceFrom(file), std::string(file["method"].string())});
  Model model = modelFrom(files, arguments);
  addCalibration(arguments["calibration"], model, options);
  options.takeExamples(files, model);
  std::optional<ModelDescription> description;
  if (arguments["describe"].boolean()) description.emplace(model);

  std::unique_ptr<OutputFile> program = outputFrom(arguments["output"]),
                              weights = outputFrom(arguments.find("externalWeights"));
  options.externalWeights = weights.get();
  Conversion conversion = convert(model, *program, options);
  if (description) description->addLowering(model, conversion);
  if (weights) weights->commit();
  program->commit();
  reply.object([&] {
    writeConversion(reply, conversion);
    if (description) reply.key("model").raw(description->json());
  });
}

void inspect(Json arguments, JsonWriter& reply) {
  ModelFile file{sourceFrom(arguments["source"])};
  if (isProgram(file.source)) return reply.raw(describeProgramAsJson(file.source));
  Model model = modelFrom({&file, 1}, arguments);
  reply.raw(describeModel(model, optionsFrom(arguments)).json());
}

void examples(Json arguments, JsonWriter& reply) {
  Json method = arguments.find("method");
  reply.objects(exampleInputs(sourceFrom(arguments["source"]), method ? method.string() : ""),
                [&](const OwnedTensor& tensor) { giveTensor(reply, tensor.view()); });
}

void verifyProgram(Json arguments, JsonWriter& reply) {
  ModelFile file{sourceFrom(arguments["model"])};
  Model model = modelFrom({&file, 1}, arguments);
  SourcePtr program = sourceFrom(arguments["program"]);
  Session session(program, loadOptionsFrom(arguments));
  VerifyRequest request;
  if (arguments.find("method") || !arguments["calls"].items().empty()) request.method = methodFrom(arguments, session);
  for (Json call : arguments["calls"].items()) {
    const MethodMetadata& signature = session.signature(request.method);
    request.calls.push_back({inputsFrom(call["inputs"], signature.inputs)});
    if (Json expected = call.find("expected")) request.calls.back().expected = inputsFrom(expected, signature.outputs);
  }
  VerifyOptions options;
  if (Json tolerance = arguments.find("tolerance")) options.tolerance = tolerance.number();
  if (Json snr = arguments.find("minSnr")) options.minSnr = snr.number();
  if (Json agreement = arguments.find("minAgreement")) options.minAgreement = agreement.number();
  report("verify");
  reply.raw(verifyModel(model, file.source, program, session, request, options).toJson());
}

void choices(Json, JsonWriter& reply) {
  reply.object([&] {
    reply.key("backends").array(backendNames());
    reply.key("quantizations").array(quantizationNames());
  });
}

constexpr Request kRequests[] = {
    {"convert", convertModel}, {"inspect", inspect},  {"example-inputs", examples}, {"verify", verifyProgram},
    {"choices", choices},      {"trace", traceModel}, {"list-calls", listCalls},    {"replace-calls", replaceCalls}};

}  // namespace

std::span<const Request> compilerRequests() { return kRequests; }

}  // namespace ptec
