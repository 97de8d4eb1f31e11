// The package's API, as JSON in and JSON out. Files go in as {"$file": HANDLE, "name": NAME}; tensors add "dtype" and
// perhaps "shape" to that. What the option table has goes in "options", by flag.
#pragma once

#include "session/run_requests.h"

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
int handleOf(Json file);
/// Sets `options` from the request's "options".
void readOptions(Json arguments, const Options& options);
/// Takes "tensors" by position, or by their "names". Converts dtypes as `adaptInput` does.
std::vector<OwnedTensor> inputsFrom(Json given, const std::vector<Port>& ports);
/// Gives the elements to JavaScript, and writes the fields that describe them.
void giveTensor(JsonWriter& reply, const Tensor& tensor);

}  // namespace ptec
