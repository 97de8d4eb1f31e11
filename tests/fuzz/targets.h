// One target for each kind of file that ptec reads. libFuzzer and the unit tests both drive them.
#pragma once

#include "damage.h"

namespace ptec::fuzz {

struct Target {
  /// Whether ptec took the input. A refusal gives false; anything else that goes wrong is thrown.
  bool accepts(std::string_view input) const;

  std::string_view name;
  void (*use)(std::string_view input);
  /// Damage that tends to leave the syntax whole.
  void (*mutate)(std::string& input, std::mt19937& random);
};

std::span<const Target> targets();

/// The `pt2` target takes the JSON entries of this archive, joined by `kJoint`, and keeps its weights.
constexpr std::string_view kArchive = "tests/archives/torch-2.14/model.pt2";
constexpr std::string_view kJsonEntries[] = {"models/model.json", "weights_config.json", "constants_config.json"};
constexpr std::string_view kJoint = "\n----\n";
/// The `checkpoint` target takes a config.json and a safetensors header, joined by `kJoint`, over this many zeros.
constexpr size_t kCheckpointBytes = 560;
/// The `pickle` target takes the place of the data.pkl in this archive's weights.
constexpr std::string_view kOldArchive = "tests/archives/torch-2.6/model.pt2";
/// The `ptd` target takes the place of this program's weights.
constexpr std::string_view kExternalWeights = "tests/fixtures/released/0.1/external_weights";

}  // namespace ptec::fuzz
