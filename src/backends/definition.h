// What a backend declares about itself, for the command line, JavaScript and the page.
#pragma once

#include "options/option.h"
#include "ptec/compiler/partition/target.h"

namespace ptec {

struct BackendDefinition {
  /// What --backend takes, and the start of its options' flags.
  std::string_view name;
  std::string_view summary;
  /// Where its programs must run, if WebAssembly cannot run them: "Android".
  std::string_view device;
  /// These point into the settings that `makeTarget` owns.
  Options options;
  /// Makes the target that chooses first, as `options` have been set. It may be empty.
  std::function<std::unique_ptr<Target>()> makeTarget;
  /// Targets without options, which are offered the remaining nodes in turn.
  std::vector<const Target*> fixedTargets;
};

}  // namespace ptec
