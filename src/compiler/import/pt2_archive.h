// The entries of an archive from `torch.export.save`, in the layouts of torch 2.6 and later.
#pragma once

#include "compiler/import/tensor_store.h"
#include "support/json.h"

namespace ptec {

/// A dtype as the archive's JSON numbers it, which is not how c10 does.
DType dtypeFromSchema(int64_t number);
constexpr int64_t schemaNumberOf(DType dtype) { return dtype == DType::BF16 ? 13 : static_cast<int64_t>(dtype) + 1; }
constexpr int64_t kStridedLayout = 7;
/// The dtype of the two parts, if that number names a complex dtype.
std::optional<DType> partDtypeFromSchema(int64_t number);

constexpr std::string_view kDefaultProgram = "model";

/// One program of an archive, with its tensors.
class Pt2Archive {
 public:
  /// The names of the archive's programs. The one that `torch.export.save` calls "model" comes first.
  static std::vector<std::string> programNames(SourcePtr source);
  Pt2Archive(SourcePtr source, const std::string& programName);
  Pt2Archive(const Pt2Archive&) = delete;

  /// The serialized ExportedProgram.
  Json program() const { return program_->root(); }
  /// A parameter, buffer or constant, by its qualified name.
  ArchivedTensor tensor(std::string_view name);
  /// The parts of the same, if it is a tensor subclass.
  std::optional<TensorSubclass> subclass(std::string_view name) const;
  /// The tensors and dynamic integers among the example inputs, flattened; none if the archive was saved without them.
  std::vector<OwnedTensor> exampleInputs() const;

 private:
  void locateEntries(const std::string& name);
  void checkVersion() const;
  void indexTensors(const std::string& torchFile, const std::string& config);
  ArchivedTensor readPayload(const std::string& folder, Json payload);
  std::optional<TensorSubclass> readSubclass(const std::string& path) const;
  bool holdsData(const std::string& path) const;

  TensorStore store_;
  std::optional<JsonDocument> program_;
  std::string examplesPath_;
  std::vector<JsonDocument> configs_;
  /// Payloads are opened when first asked for, so that one which the graph never reads cannot cause a refusal.
  std::map<std::string, std::function<ArchivedTensor()>, std::less<>> tensors_;
  std::map<std::string, std::function<std::optional<TensorSubclass>()>, std::less<>> subclasses_;
};

}  // namespace ptec
