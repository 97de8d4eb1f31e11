#include "service/verify/verify_model.h"

#include "ptec/compiler/passes/passes.h"
#include "ptec/service/load_model.h"

namespace ptec {
namespace {

std::vector<std::string> methodsToVerify(const Model& model, const Session& session, const VerifyScope& scope) {
  if (!scope.method.empty()) return {scope.method};
  std::vector<std::string> names = session.methodNames();
  if (names.size() == 1) return names;
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(model, name, &Method::name) == 0; });
  require(!names.empty(), Code::Input, "the program has the methods {}; name the one that this model is with --method",
          join(session.methodNames()));
  return names;
}

/// A conversion may have given the model's first method any name.
const Method& methodFor(const std::string& name, Model& model) {
  auto named = std::ranges::find(model, name, &Method::name);
  if (named != model.end()) return *named;
  model[0].name = name;
  return model[0];
}

/// Adds one method's report to that of several.
void append(Verification& all, Verification part, const std::string& method) {
  for (Verification::Result& result : part.results) {
    result.call += all.calls.size();
    all.results.push_back(std::move(result));
  }
  for (const std::string& source : part.calls) all.calls.push_back(format("{}, in {}", source, method));
  for (const std::string& spot : part.blindSpots) all.blindSpots.push_back(format("in {}, {}", method, spot));
  for (const std::string& note : part.notes) all.notes.push_back(format("in {}, {}", method, note));
  all.isQuantized |= part.isQuantized;
  if (!all.firstDivergence) all.firstDivergence = std::move(part.firstDivergence);
  std::ranges::move(part.worstLayers, std::back_inserter(all.worstLayers));
  std::ranges::stable_sort(all.worstLayers, {}, &Verification::Layer::snr);
}

void noteOtherMethods(const Model& model, const Session& session, std::span<const std::string> verified,
                      Verification& report) {
  std::vector<std::string> others = session.methodNames(), missing;
  for (const Method& method : model) {
    if (std::ranges::count(others, method.name) == 0) missing.push_back(method.name);
  }
  std::erase_if(others, [&](const std::string& name) { return std::ranges::count(verified, name) > 0; });
  if (!others.empty()) report.notes.push_back(format("other methods were not run: {}", join(others)));
  if (!missing.empty()) report.notes.push_back(format("the program lacks methods of the model: {}", join(missing)));
}

}  // namespace

Verification verifyModel(Model& model, const SourcePtr& archive, const SourcePtr& program, Session& session,
                         const VerifyScope& scope, const VerifyOptions& options) {
  if (model.size() > 1) shareState(model);
  std::vector<std::string> names = methodsToVerify(model, session, scope);
  Verification report;
  for (const std::string& name : names) {
    const Method& method = methodFor(name, model);
    Verification part = scope.calls.empty()
                            ? verifyOnExample(method, program, session, exampleInputs(archive, name), options)
                            : verify(method, program, session, scope.calls, options);
    if (names.size() == 1) {
      report = std::move(part);
    } else {
      append(report, std::move(part), name);
    }
  }
  noteOtherMethods(model, session, names, report);
  return report;
}

}  // namespace ptec
