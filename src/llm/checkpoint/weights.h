#pragma once

#include <set>

#include "llm/checkpoint/safetensors.h"
#include "ptec/llm/checkpoint.h"

namespace ptec::llm {

/// The tensors in a checkpoint's safetensors files. None is read until its constant is loaded.
class Weights {
 public:
  explicit Weights(const Folder& folder);

  bool contains(const std::string& name) const { return tensors_.contains(name); }
  /// Refuses a tensor that is missing, has other sizes, or does not hold plain floats.
  ConstantPtr take(const std::string& name, const Dims& sizes);
  /// The same for `count` of its rows, from `first` on.
  ConstantPtr takeRows(const std::string& name, const Dims& sizes, int64_t first, int64_t count);
  /// A tensor that nothing has taken belongs to some other architecture.
  void refuseUntaken() const;

 private:
  void addFile(const Folder& folder, const std::string& file);

  std::string folderName_;
  std::map<std::string, StoredTensor> tensors_;
  std::set<std::string> taken_;
};

}  // namespace ptec::llm
