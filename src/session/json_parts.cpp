#include "session/json_parts.h"

namespace ptec {

void writePort(JsonWriter& out, const Port& port) {
  out.field("name", port.name);
  out.field("dtype", longName(port.type.dtype));
  out.key("shape").array(port.type.shape, [&](const Sym& size) {
    if (size.isConstant()) return out.value(size.fixed());
    out.object([&] {
      out.field("name", toString(size));
      out.field("min", std::max<int64_t>(size.range().min, 0));
      if (size.range().max != Range::kUnbounded) out.field("max", size.range().max);
    });
  });
  if (port.mutated) out.field("mutated", true);
}

void writeLocation(JsonWriter& out, const Loc& where) {
  if (!where) return;
  out.key("location").object([&] {
    out.field("node", where->node);
    out.field("op", where->op);
    out.field("module", where->module);
    out.field("file", where->file);
    out.field("line", where->line);
  });
}

void writeError(JsonWriter& out, const Error& error) {
  out.field("code", toString(error.code));
  out.field("message", error.message);
  out.key("notes").array(error.notes);
  writeLocation(out, error.where);
}

}  // namespace ptec
