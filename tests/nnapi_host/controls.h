// What a test can see and set. `dlsym(library, "nnapiHostControls")` gives the one instance.
#pragma once

#include <cstdint>

namespace host {

struct Controls {
  /// Of models that are created from now on.
  int featureLevel = 8;
  /// The call with this number, counting from 1, does nothing and gives `failure`.
  int64_t failingCall = 0;
  int failure = 0;
  /// Whether a broken rule is explained on standard error.
  bool explains = true;

  int64_t calls = 0, liveObjects = 0, compilations = 0;
  /// Of the last compilation, and of the last model.
  int preference = -1;
  bool isRelaxed = false;
};

}  // namespace host
