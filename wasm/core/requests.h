// The package's API, as JSON in and JSON out. Files go in as {"file": HANDLE, "name": NAME}; tensors add "dtype" and
// perhaps "shape" to that.
#pragma once

#include "session/session.h"
#include "support/json.h"

namespace ptec {

struct Request {
  std::string_view name;
  /// Writes one JSON value.
  void (*serve)(Json arguments, JsonWriter& reply);
};

std::span<const Request> runtimeRequests();
/// These come first. The runtime-only module has none.
std::span<const Request> compilerRequests();

SourcePtr sourceFrom(Json file);
LoadOptions loadOptionsFrom(Json arguments);
/// What "method" names; otherwise "forward", or the only method that there is.
std::string methodFrom(Json arguments, const Session& session);
/// Takes "tensors" by position, or by their "names". Converts dtypes as `adaptInput` does.
std::vector<OwnedTensor> inputsFrom(Json given, const std::vector<Port>& ports);
/// Gives the elements to JavaScript, and writes the fields that describe them.
void giveTensor(JsonWriter& reply, const Tensor& tensor);

}  // namespace ptec
