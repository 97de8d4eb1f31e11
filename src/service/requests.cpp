#include "service/requests.h"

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

}  // namespace

std::string InspectReply::json() const { return model ? model->json() : describeProgramAsJson(file); }

std::string InspectReply::text() const { return model ? model->text(file->name()) : describeProgram(file); }

InspectReply serve(InspectRequest& request) {
  const SourcePtr& file = request.model.files.at(0).source;
  if (isProgram(file)) return {file};
  request.backend.applyTo(request.options);
  Model model = request.model.load();
  return {file, describeModel(model, request.options)};
}

ConvertReply serve(ConvertRequest& request) {
  ConvertOptions& options = request.options;
  request.backend.applyTo(options);
  require(!request.readCalibration || options.quantization == Quantization::Int8, Code::Usage,
          "only --quantize int8 uses --calibration");

  Model model = request.model.load();
  if (request.readCalibration) options.calibration = request.readCalibration(model);
  options.takeExamples(request.model.files, model);
  ConvertReply reply;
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
  const ModelFile& file = request.model.files.at(0);
  Model model = request.model.load();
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
