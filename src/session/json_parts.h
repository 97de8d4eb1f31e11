// The pieces that the JSON of programs, models and the JavaScript API have in common.
#pragma once

#include "ptec/runtime/metadata.h"
#include "support/json.h"

namespace ptec {

/// Each writes fields into an open object.
void writePort(JsonWriter& out, const Port& port);
/// Nothing, if `where` is null.
void writeLocation(JsonWriter& out, const Loc& where);
void writeError(JsonWriter& out, const Error& error);

}  // namespace ptec
