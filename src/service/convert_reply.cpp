#include "service/requests.h"
#include "session/json_parts.h"
#include "session/stock_release.h"

namespace ptec {
namespace {

void writeConversion(JsonWriter& reply, const Conversion& conversion) {
  size_t undelegated = std::ranges::count(conversion.assignments, "", &Assignment::target);
  reply.field("program_bytes", conversion.programBytes);
  reply.field("external_bytes", conversion.externalBytes);
  reply.field("planned_bytes", conversion.arenaBytes + conversion.stateBytes);
  reply.field("kernel_calls", conversion.kernelCalls);
  reply.field("delegate_calls", conversion.delegateCalls);
  reply.field("delegated", conversion.assignments.size() - undelegated);
  reply.key("not_in_stock_runtime").array(conversion.ownOperators);
  if (conversion.ownOperators.empty())
    reply.field("oldest_executorch", oldestStockRelease(conversion.kernels, conversion.delegates).version);
  reply.key("quantization_loss").objects(conversion.losses, [&](const QuantizationLoss& loss) {
    reply.field("method", loss.method);
    reply.field("summary", loss.summary());
  });
  reply.key("guessed_bounds").objects(conversion.guessedBounds, [&](const GuessedBound& bound) {
    reply.field("size", bound.size);
    reply.field("max", bound.max);
    writeLocation(reply, bound.loc);
  });
  reply.key("left_out").objects(leftOut(conversion), [&](const LeftOut& group) {
    reply.field("op", group.op);
    reply.field("reason", group.reason);
    reply.field("count", group.count);
    writeLocation(reply, group.loc);
  });
}

}  // namespace

std::string ConvertReply::json() const {
  JsonWriter reply;
  reply.object([&] {
    writeConversion(reply, conversion);
    if (generation) {
      reply.key("generation").object([&] {
        reply.field("max_context", generation->maxContext);
        reply.field("has_tokenizer", generation->hasTokenizer);
      });
    }
    if (description) reply.key("model").raw(description->json());
  });
  return reply.text();
}

}  // namespace ptec
