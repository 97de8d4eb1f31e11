// Tracing and passes written in JavaScript. The models that they give are .pt2 archives.
#pragma once

#include "support/json.h"

namespace ptec {

void traceModel(Json arguments, JsonWriter& reply);
/// The calls that a pass is shown, in order.
void listCalls(Json arguments, JsonWriter& reply);
/// Takes a script, or null, for each of those calls.
void replaceCalls(Json arguments, JsonWriter& reply);

}  // namespace ptec
