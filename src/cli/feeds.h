// Passes the outputs of one call to the inputs of later ones, as `--feed` asks.
#pragma once

#include <map>

#include "ptec/session/session.h"

namespace ptec {

class Feeds {
 public:
  /// `sources` has "METHOD" or "METHOD:OUTPUT" for the name of each input that is fed.
  Feeds(const Session& session, const std::map<std::string, std::string>& sources);

  /// Keeps those of a call's outputs that feed an input.
  void remember(std::string_view method, std::span<const Tensor> outputs);
  /// Nothing if the input is not fed. Refuses one whose source has not been called yet.
  std::optional<OwnedTensor> valueFor(const std::string& input) const;

 private:
  struct Feed {
    std::string method;
    size_t output;
    std::optional<OwnedTensor> latest;
  };

  std::map<std::string, Feed> byInput_;
};

}  // namespace ptec
