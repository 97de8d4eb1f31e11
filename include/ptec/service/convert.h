// From a model to a .pte.
#pragma once

#include "ptec/compiler/export/pte/write_program.h"
#include "ptec/compiler/partition/partition.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/quantize/quantize.h"
#include "ptec/service/load_model.h"
#include "ptec/service/quantization_loss.h"

namespace ptec {

/// The names that `targetsOf` takes; the first is the default.
std::span<const std::string_view> backendNames();
/// The targets that a backend's name stands for, most preferred first.
std::vector<const Target*> targetsOf(std::string_view backend);

struct ConvertOptions : WriteOptions {
  /// Sets `targets`. `settings` are what the command line gives as `--BACKEND-NAME VALUE`.
  void useBackend(std::string_view backend, const CompileOptions& settings = {});
  /// Fills in `examples` from the files that `model` was loaded from, if quantization needs them.
  void takeExamples(std::span<const ModelFile> files, const Model& model);

  std::vector<const Target*> targets = targetsOf(backendNames()[0]);
  /// Refuse a model that needs an operator which the stock ExecuTorch runtime lacks.
  bool requireStock = false;
  Quantization quantization = Quantization::None;
  /// Module paths whose layers stay float32.
  std::vector<std::string> quantizationExcludes;
  /// For `Quantization::Int8`: typical inputs, by method.
  std::map<std::string, std::vector<Sample>> calibration;
  /// By method, inputs on which to measure what quantization loses. A method's calibration data comes first.
  std::map<std::string, Sample> examples;
  /// Run after the built-in optimisations, before partitioning.
  std::vector<Pass> extraPasses;
  /// Its hooks see every pass, including "partition".
  PassManager passManager;

  /// Owns the first of `targets`, if that was made for these options.
  std::shared_ptr<const Target> configuredTarget;
};

/// A maximum that ptec chose, for a size that depends on the data and that the model does not bound.
struct GuessedBound {
  /// The name by which --max-dim sets it.
  std::string size;
  int64_t max = 0;
  Loc loc;
};

struct Conversion : WrittenProgram {
  /// For each call, whether it was delegated or why not.
  std::vector<Assignment> assignments;
  /// Operators and backends that only ptec's runtime has.
  std::vector<std::string> ownOperators;
  std::vector<GuessedBound> guessedBounds;
  Recipe recipe;
  /// One for each method, if the options ask for quantization.
  std::vector<QuantizationLoss> losses;
};

/// The built-in optimisations, for a functionalized method. Attention stays whole only if one of `targets` takes it.
void optimize(Method& method, const PassManager& passes, Targets targets = {});

/// All of `convert` but the writing.
Conversion lower(Model& model, const ConvertOptions& options = {});
/// Lowers `model` in place and writes it. On failure `sink` may hold a part of the file.
Conversion convert(Model& model, Sink& sink, const ConvertOptions& options = {});

/// Calls that were left out for the same reason.
struct LeftOut {
  std::string_view op;
  Refusal reason;
  int64_t count = 0;
  /// Of the first.
  Loc loc;
};
/// Most frequent first.
std::vector<LeftOut> leftOut(const Conversion& conversion);
/// The same for calls that one target refused and a later one took.
std::vector<LeftOut> passedOn(const Conversion& conversion);

}  // namespace ptec
