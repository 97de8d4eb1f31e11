#pragma once

#include <map>

#include "ptec/runtime/plan.h"

namespace ptec {

class CheckedSource;

/// `size` bytes at `offset` in `whole`, which must hold them.
FileRange subrange(const FileRange& whole, uint64_t offset, uint64_t size);

/// Weights that are found by key: those in a program, and those in the .ptd files given with it.
class NamedData {
 public:
  void add(std::string key, FileRange bytes) { entries_.try_emplace(std::move(key), Entry{std::move(bytes)}); }
  void addTensorDataFile(const std::shared_ptr<const CheckedSource>& source);

  bool contains(std::string_view key) const { return entries_.contains(key); }
  FileRange operator[](std::string_view key) const { return entry(key).bytes; }
  /// The elements of an external tensor, whose layout must be the one that they were saved with.
  FileRange contentsOf(const TensorPlan& tensor) const;

 private:
  struct Entry {
    FileRange bytes;
    std::optional<TensorPlan> layout;
  };
  const Entry& entry(std::string_view key) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

/// Checks a layout from a file. The result has no storage yet.
TensorPlan tensorLayout(int64_t dtype, const Dims& sizes, const Dims& order);

}  // namespace ptec
