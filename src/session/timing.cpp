#include "session/timing.h"

namespace ptec {

Timing timeCalls(Session& session, std::string_view method, std::span<const OwnedTensor> inputs,
                 const std::function<double()>& clock, const TimingOptions& options) {
  constexpr size_t kMinRuns = 3, kMaxProfiledRuns = 100;
  constexpr double kWarmUpSeconds = 0.3, kMinSeconds = 1;

  Timing timing;
  // Without a reset, a model that counts its calls would run off the end of its cache.
  bool hasState = !session.signature(method).state.empty();
  auto timeCall = [&](Profile* profile = nullptr) {
    if (hasState) session.resetState();
    if (profile) profile->startCall();
    double start = clock();
    timing.outputs = session.runOwned(method, inputs, profile);
    return clock() - start;
  };

  timing.firstCall = timeCall();
  for (double start = clock(); timing.firstCall + clock() - start < kWarmUpSeconds;) timeCall();
  double start = clock();
  auto needsMore = [&](size_t runs) {
    return options.runs > 0 ? runs < options.runs : runs < kMinRuns || clock() - start < kMinSeconds;
  };
  while (needsMore(timing.times.size())) timing.times.push_back(timeCall());
  std::ranges::sort(timing.times);
  if (!options.profiles) return timing;

  Profile profile(clock);
  size_t runs = std::min(timing.times.size(), kMaxProfiledRuns);
  for (size_t i = 0; i < runs; ++i) timeCall(&profile);
  timing.profile = profile.entries();
  return timing;
}

}  // namespace ptec
