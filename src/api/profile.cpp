#include "api/profile.h"

namespace ptec {

std::vector<Profile::Entry> Profile::entries() const {
  std::vector<Entry> result;
  for (const auto& [position, entry] : totals_) result.push_back(entry);
  return result;
}

void Profile::finishedStep(std::string_view name, const Dims& sizes) {
  double seconds = clock_() - last_;
  pending_.push_back({.name = std::string(name), .sizes = sizes, .seconds = seconds});
  start();
}

void Profile::finishedInstruction(size_t index, std::string_view name, const Loc& where,
                                  std::span<Slot* const> results) {
  if (pending_.empty()) finishedStep(name, results.empty() ? Dims() : results[0]->tensor.sizes);
  for (size_t step = 0; step < pending_.size(); ++step) {
    Entry& total = totals_[{index, step}];
    total = {index, std::move(pending_[step].name), pending_[step].sizes, where,
             total.seconds + pending_[step].seconds};
  }
  pending_.clear();
  start();
}

}  // namespace ptec
