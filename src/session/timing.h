// How long a method's calls take.
#pragma once

#include "ptec/session/profile.h"
#include "ptec/session/session.h"

namespace ptec {

struct TimingOptions {
  /// With 0, at least 3 and at least a second's worth.
  int runs = 0;
  /// Also time each operator, in further calls.
  bool profiles = false;
};

/// In seconds.
struct Timing {
  double median() const { return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2; }

  double firstCall = 0;
  /// Sorted, and without the calls that warm up.
  std::vector<double> times;
  /// For one call.
  std::vector<Profile::Entry> profile;
  /// Of the last call. They last until the session's next.
  std::span<const Tensor> outputs;
};

/// Resets the state before each call. `clock` tells the time in seconds.
Timing timeCalls(Session& session, std::string_view method, std::span<const OwnedTensor> inputs,
                 const std::function<double()>& clock, const TimingOptions& options = {});

}  // namespace ptec
