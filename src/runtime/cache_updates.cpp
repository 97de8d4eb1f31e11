#include "runtime/cache_updates.h"

namespace ptec {
namespace {

constexpr std::string_view kUpdateWithIndices = "llama::update_cache_with_indices.out";

}  // namespace

bool isCacheUpdate(std::string_view kernel) {
  return kernel == "llama::update_cache.out" || kernel == kUpdateWithIndices;
}

void makeCacheUpdatesInPlace(MethodPlan& method) {
  if (std::ranges::none_of(method.operators, isCacheUpdate)) return;
  auto none = static_cast<int>(method.values.size());
  auto inPlace = static_cast<int>(method.operators.size());
  method.values.emplace_back(Arg());
  method.operators.emplace_back("ptec::update_cache_");
  for (InstructionPlan& call : method.instructions) {
    if (call.kind != InstructionPlan::Kind::Kernel || !isCacheUpdate(method.operators[call.target])) continue;
    bool hasIndices = method.operators[call.target] == kUpdateWithIndices;
    size_t count = hasIndices ? 6 : 5;
    require(call.args.size() == count, Code::Format, "the file is damaged: {} takes {} values, not {}",
            method.operators[call.target], count, call.args.size());
    int value = call.args[0], cache = call.args[1], start = call.args[2];
    call.args = {cache, value, start, hasIndices ? call.args[3] : none, cache};
    call.target = inPlace;
  }
}

}  // namespace ptec
