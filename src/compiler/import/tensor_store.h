// Tensors as PyTorch stores them: strided views of raw storages, each an entry of a zip archive.
#pragma once

#include <map>

#include "ptec/compiler/ir/constant.h"
#include "support/zip.h"

namespace ptec {

struct StoredTensor {
  std::string path;
  DType dtype;
  Dims sizes, strides;
  int64_t offset;
};

/// How many elements of its storage lie up to the end of the view.
int64_t extentOf(const StoredTensor& stored);

/// A tensor, and the archive that holds its storage.
struct Placement {
  /// Reads nothing yet.
  ConstantPtr constant() const;

  std::shared_ptr<const ZipArchive> zip;
  StoredTensor stored;
};

struct ArchivedTensor {
  /// The key under which a dict held it, if one did.
  std::string name;
  ConstantPtr tensor;
  Placement placement;
};

class TensorStore {
 public:
  explicit TensorStore(SourcePtr source) : zip_(std::make_shared<ZipArchive>(std::move(source))) {}

  const ZipArchive& zip() const { return *zip_; }
  /// Checks that the view lies inside its storage, but reads nothing yet. Tied weights give the same constant.
  ArchivedTensor tensor(std::string_view name, const StoredTensor& stored);

 private:
  std::shared_ptr<const ZipArchive> zip_;
  std::map<std::string, ConstantPtr> known_;
};

/// The folder, with its final slash, that holds `path` at the shallowest depth. Re-zipping can add or rename folders.
std::optional<std::string> folderHolding(const ZipArchive& zip, std::string_view path);

/// The tensors in a file that `torch.save` wrote, in the order in which PyTorch would flatten them.
std::vector<ArchivedTensor> readTorchFile(SourcePtr source);

/// A tensor subclass that wraps other tensors, such as a weight that torchao has quantized.
struct TensorSubclass {
  std::string className;
  /// By the names of its attributes. Those of a subclass within it are "outer.inner".
  std::map<std::string, ConstantPtr, std::less<>> parts;
};

/// The subclasses in such a file, by the keys under which a dict held them.
std::map<std::string, TensorSubclass, std::less<>> readTensorSubclasses(SourcePtr source);

}  // namespace ptec
