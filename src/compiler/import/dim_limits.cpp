#include "ptec/compiler/import/dim_limits.h"

namespace ptec {

std::map<std::string, int64_t> symbolMaxima(std::span<DimLimit> limits, const InputShapes& inputs,
                                            FunctionRef<bool(const std::string&)> isSymbol) {
  std::map<std::string, int64_t> maxima;
  auto apply = [&](DimLimit& limit) {
    auto lower = [&](const std::string& symbol, int64_t max) {
      int64_t& known = maxima.try_emplace(symbol, max).first->second;
      known = std::min(known, max);
      limit.matched = true;
    };
    if (isSymbol(limit.name)) return lower(limit.name, limit.max);
    for (const auto& [input, shape] : inputs) {
      for (size_t d = 0; d < shape.size(); ++d) {
        std::optional<Affine> size = asAffine(shape[d]);
        if (!size || size->scale <= 0) continue;
        bool isOpen = shape[d].upperBound() == Range::kUnbounded && !maxima.contains(size->symbol->text);
        bool isNamed = limit.name == input || limit.name == format("{}:{}", input, d);
        bool applies = limit.name.empty() ? isOpen : isNamed;
        if (applies) lower(size->symbol->text, (limit.max - size->offset) / size->scale);
      }
    }
  };
  // Named limits go first, so that a general one finds only the dims that are still open.
  for (DimLimit& limit : limits) {
    if (!limit.name.empty()) apply(limit);
  }
  for (DimLimit& limit : limits) {
    if (limit.name.empty()) apply(limit);
  }
  return maxima;
}

}  // namespace ptec
