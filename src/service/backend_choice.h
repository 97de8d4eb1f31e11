// Choosing a backend by its name, with its options.
#pragma once

#include "backends/definition.h"
#include "ptec/service/convert.h"

namespace ptec {

class BackendChoice {
 public:
  /// Offers the backends in src/backends/CMakeLists.txt, and has chosen the first.
  BackendChoice();
  BackendChoice(const BackendChoice&) = delete;

  void offer(BackendDefinition definition) { offered_.push_back(std::move(definition)); }
  std::span<const BackendDefinition> offered() const { return offered_; }
  std::vector<std::string_view> offeredNames() const;

  /// The rows of every backend on offer. Each may be set before or after `name`.
  Options backendOptions();
  /// Refuses an unknown name.
  const BackendDefinition& chosen() const;
  /// Sets the targets. Refuses any option that was set for another backend.
  void applyTo(ConvertOptions& options) const;

  std::string name;

 private:
  struct GivenOption {
    std::string_view backend;
    std::string flag;
  };

  std::vector<BackendDefinition> offered_;
  std::vector<GivenOption> given_;
};

}  // namespace ptec
