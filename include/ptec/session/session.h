// Running a program from C++.
#pragma once

#include "ptec/runtime/delegate.h"
#include "ptec/runtime/load_options.h"

namespace ptec {

class Program;

/// The backends that every build has.
std::span<const Backend> builtinBackends();

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// A loaded program, for one thread at a time. Outputs last until its next call.
class Session {
 public:
  explicit Session(const SourcePtr& program, const LoadOptions& options = {},
                   std::span<const Backend> backends = builtinBackends());
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  std::vector<std::string> methodNames() const;
  const MethodMetadata& signature(std::string_view method) const;

  /// `observer`, such as a `Profile`, may be null.
  std::span<const Tensor> run(std::string_view method, std::span<const Tensor> inputs, Observer* observer = nullptr);
  /// The same without a copy of each input that a backend reads, since their memory is ptec's own.
  std::span<const Tensor> runOwned(std::string_view method, std::span<const OwnedTensor> inputs,
                                   Observer* observer = nullptr);
  /// The inputs may come in any order.
  std::span<const Tensor> runNamed(std::string_view method, std::span<const NamedTensor> inputs);
  /// What the last call left in an input that the signature marks as mutated.
  const Tensor& mutatedInput(std::string_view method, size_t position) const;

  /// The present value of a buffer that the signature lists as state.
  std::optional<Tensor> state(std::string_view method, std::string_view name) const;
  /// Gives every mutable buffer the value that it had when the program was loaded.
  void resetState();

  /// Reads the files of a language model's tokenizer, by name, such as "tokenizer.json". There may be none.
  std::map<std::string, Blob> textFiles() const;

 private:
  std::unique_ptr<Program> program_;
};

/// For each input of `signature`, its position in `names`. Refuses a name that is missing, unknown or repeated.
std::vector<size_t> matchInputNames(const MethodMetadata& signature, std::span<const std::string> names);

/// NumPy's and JavaScript's defaults are often not the model's. This converts between float64 and float32, and between
/// int32 and int64, refusing values that overflow; any other tensor comes back as it is.
OwnedTensor adaptInput(const Port& port, OwnedTensor given);

/// Zeros, at the largest sizes that the method takes.
std::vector<OwnedTensor> largestZeroInputs(const MethodMetadata& signature);

std::vector<Tensor> viewsOf(std::span<const OwnedTensor> tensors);

}  // namespace ptec
