#include "service/requests.h"

#include "service/verify/verify_checkpoint.h"
#include "service/verify/verify_model.h"
#include "session/describe.h"
#include "session/run_requests.h"
#include "support/checks.h"

namespace ptec {
namespace {

/// Where the program takes smaller sizes than the model, the limits that it must have been converted with.
std::vector<DimLimit> minimaOf(const Session& session, const Model& model) {
  std::vector<DimLimit> limits;
  auto compare = [&](const Port& port, const Type& exported) {
    for (int d = 0; d < std::min(port.type.rank(), exported.rank()); ++d) {
      std::optional<Affine> size = asAffine(exported.shape[d]);
      int64_t min = port.type.shape[d].range().min;
      bool isSameSize = size && toString(port.type.shape[d]) == toString(exported.shape[d]);
      if (isSameSize && min < exported.shape[d].range().min && size->symbol->range.min <= kExporterMinimum)
        limits.push_back({format("{}:{}", port.name, d), min, DimLimit::End::Min});
    }
  };
  for (const std::string& name : session.methodNames()) {
    for (const Port& port : session.signature(name).inputs) {
      for (const Method& method : model) {
        auto input = std::ranges::find(method.inputs, port.name, &Input::name);
        if (input != method.inputs.end()) compare(port, method.graph->inputs[input - method.inputs.begin()]->type);
      }
    }
  }
  return limits;
}

struct LoadedModel {
  Model model;
  CacheLimits cache;
};

/// The request's targets must have been chosen.
LoadedModel modelOf(const LoweringRequest& request) {
  const auto& [files, checkpoint, dimLimits] = request.model;
  if (!checkpoint) return {loadModel(files, dimLimits), {request.maxContext}};
  require(files.empty(), Code::Usage, "{} is a folder, so it must be the only model", checkpoint->name);
  require(dimLimits.empty(), Code::Usage, "a checkpoint takes --max-context, and no --max-dim or --min-dim");
  const ConvertOptions& options = request.options;
  bool isForCpu = !options.targets.empty() && std::ranges::all_of(options.targets, &Target::isStock);
  TracedCheckpoint traced = traceCheckpoint(
      *checkpoint, {.maxContext = request.maxContext, .usesLlmKernels = isForCpu && !options.requireStock});
  LoadedModel loaded{.cache = traced.cache};
  loaded.model.push_back(std::move(traced.method));
  return loaded;
}

std::optional<GenerationSupport> addGeneration(const LoadedModel& loaded, ConvertRequest& request) {
  const std::optional<Folder>& folder = request.tokenizer ? request.tokenizer : request.model.checkpoint;
  require(folder || request.maxContext == 0, Code::Usage,
          "only a checkpoint, or a model with --tokenizer, takes --max-context");
  if (!folder) return std::nullopt;
  require(!request.tokenizer || folder->has("tokenizer.json"), Code::Io,
          "{} has no tokenizer.json; `tokenizer.save_pretrained(FOLDER)` writes one", folder->name);
  auto forward = std::ranges::find(loaded.model, Method().name, &Method::name);
  require(forward != loaded.model.end(), Code::Usage, "with --tokenizer, one method must be called `forward`");
  return prepareForGeneration(*forward, loaded.cache, *folder, request.options);
}

}  // namespace

std::string InspectReply::json() const { return model ? model->json() : describeProgramAsJson(file); }

std::string InspectReply::text() const { return model ? model->text(name) : describeProgram(file); }

void reportProgress(ConvertOptions& options, const ProgressReport& report) {
  options.passManager.before = [report](const Pass& pass, const Method&) { report(pass.name, 0, 0); };
  options.progress = [report, next = uint64_t{0}](uint64_t done, uint64_t total) mutable {
    if (done < next && done < total) return;
    next = done + total / 100;
    report("write", done, total);
  };
}

InspectReply serve(InspectRequest& request) {
  const std::optional<Folder>& checkpoint = request.model.checkpoint;
  SourcePtr file = checkpoint ? nullptr : request.model.files.at(0).source;
  if (file && isProgram(file)) return {file->name(), file};
  request.backend.applyTo(request.options);
  Model model = modelOf(request).model;
  return {checkpoint ? checkpoint->name : file->name(), file, describeModel(model, request.options)};
}

ConvertReply serve(ConvertRequest& request) {
  ConvertOptions& options = request.options;
  request.backend.applyTo(options);
  require(!request.readCalibration || options.quantization == Quantization::Int8, Code::Usage,
          "only --quantize int8 uses --calibration");

  LoadedModel loaded = modelOf(request);
  Model& model = loaded.model;
  if (request.readCalibration) options.calibration = request.readCalibration(model);
  options.takeExamples(request.model.files, model);
  ConvertReply reply{.generation = addGeneration(loaded, request)};
  if (request.describes) reply.description.emplace(model);

  std::unique_ptr<OutputFile> program = request.createProgram();
  std::unique_ptr<OutputFile> weights = request.createWeights ? request.createWeights() : nullptr;
  options.externalWeights = weights.get();
  reply.conversion = request.write(model, *program, options);
  options.externalWeights = nullptr;
  if (reply.description) reply.description->addLowering(model, reply.conversion);

  program->finish();
  if (weights) weights->commit();
  program->commit();
  return reply;
}

Verification serve(const VerifyRequest& request) {
  if (request.model.checkpoint) return verifyCheckpoint(*request.model.checkpoint, request);
  const ModelFile& file = request.model.files.at(0);
  Model model = loadModel(request.model.files, request.model.dimLimits);
  auto [session, program] = request.loadProgram();
  // The reference, too, takes shortcuts that hold only within the ranges of its sizes.
  if (std::vector<DimLimit> limits = minimaOf(session, model); !limits.empty()) {
    limits.insert(limits.end(), request.model.dimLimits.begin(), request.model.dimLimits.end());
    model = loadModel(request.model.files, std::move(limits));
  }
  VerifyScope scope{.method = file.method.empty() ? request.method : file.method};
  if (request.readCalls) {
    scope.method = methodToRun(session, scope.method);
    scope.calls = request.readCalls(session.signature(scope.method));
  }
  return verifyModel(model, file.source, program, session, scope, request.options);
}

}  // namespace ptec
