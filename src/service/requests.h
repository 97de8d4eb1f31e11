// What a front end can ask of the compiler. It fills in a request's files and tensors itself, sets the rest through the
// rows of option_table.h, and calls `serve`. session/run_requests.h has the requests that need no compiler.
#pragma once

#include "ptec/llm/checkpoint.h"
#include "service/backend_choice.h"
#include "service/describe_model.h"
#include "service/host.h"
#include "service/verify/verify.h"

namespace ptec {

struct ModelRequest {
  /// Either these, or a checkpoint.
  std::vector<ModelFile> files;
  std::optional<Folder> checkpoint;
  std::vector<DimLimit> dimLimits;
};

/// What decides how a model is lowered.
struct LoweringRequest {
  ModelRequest model;
  BackendChoice backend;
  ConvertOptions options;
  /// 0 if it is not given.
  int64_t maxContext = 0;
};

/// Its one file is a model or a program.
struct InspectRequest : LoweringRequest {};

struct InspectReply {
  std::string json() const;
  std::string text() const;

  std::string name;
  /// Null for a checkpoint.
  SourcePtr file;
  /// Empty for a program.
  std::optional<ModelDescription> model;
};

struct ConvertRequest : LoweringRequest {
  /// For a language model that is no checkpoint: the folder with its tokenizer and its stop tokens.
  std::optional<Folder> tokenizer;
  /// Gives typical inputs, by method. It is empty if the caller has none.
  std::function<std::map<std::string, std::vector<Sample>>(const Model&)> readCalibration;
  /// Called once the inputs have been read. `createWeights` is empty if the weights stay in the program.
  std::function<std::unique_ptr<OutputFile>()> createProgram, createWeights;
  /// Another function writes another format, such as a package of native code.
  std::function<Conversion(Model&, Sink&, const ConvertOptions&)> write = convert;
  /// Also describe the model and its lowering.
  bool describes = false;
};

struct ConvertReply {
  std::string json() const;

  Conversion conversion;
  /// For a language model.
  std::optional<GenerationSupport> generation;
  std::optional<ModelDescription> description;
};

struct VerifyRequest {
  /// Of one file.
  ModelRequest model;
  /// Loads the program as `load` says, and gives it with the .pte that it came from.
  std::function<std::pair<Session, SourcePtr>()> loadProgram;
  LoadOptions load;
  /// Empty for the usual method if there are calls, and otherwise for each that the model and the program share.
  std::string method;
  /// It is empty to verify on the archive's examples.
  std::function<std::vector<VerifyCall>(const MethodMetadata&)> readCalls;
  VerifyOptions options;
};

/// Takes the name of a pass, or "write" with the bytes of weights that are done and their total.
using ProgressReport = std::function<void(std::string_view stage, uint64_t done, uint64_t total)>;
/// Has `report` called before each pass, and for each hundredth of the weights.
void reportProgress(ConvertOptions& options, const ProgressReport& report);

InspectReply serve(InspectRequest& request);
/// The outputs change only if it succeeds. Afterwards `request.options.targets` are those that it used.
ConvertReply serve(ConvertRequest& request);
/// A mismatch is a reply, not an error.
Verification serve(const VerifyRequest& request);

}  // namespace ptec
