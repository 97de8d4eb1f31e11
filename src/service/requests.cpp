#include "service/requests.h"

#include "service/verify/verify_model.h"
#include "session/describe.h"
#include "session/run_requests.h"

namespace ptec {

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
  VerifyScope scope{.method = file.method.empty() ? request.method : file.method};
  if (request.readCalls) {
    scope.method = methodToRun(session, scope.method);
    scope.calls = request.readCalls(session.signature(scope.method));
  }
  return verifyModel(model, file.source, program, session, scope, request.options);
}

}  // namespace ptec
