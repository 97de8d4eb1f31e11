#include "ptec/compiler/import/dim_limits.h"

#include "support/checks.h"

namespace ptec {
namespace {

/// A dim of an input from whose size a symbol can be read.
struct DynamicDim {
  bool isNamedBy(const DimLimit& limit) const { return limit.name == input || limit.name == name; }

  std::string input;
  /// "x:1"
  std::string name;
  Affine size;
};

std::vector<DynamicDim> dynamicDimsOf(const InputShapes& inputs) {
  std::vector<DynamicDim> dims;
  for (const auto& [input, shape] : inputs) {
    for (size_t d = 0; d < shape.size(); ++d) {
      std::optional<Affine> size = asAffine(shape[d]);
      if (size && size->scale > 0) dims.push_back({input, format("{}:{}", input, d), *size});
    }
  }
  return dims;
}

/// Named limits go first, so that a general one finds only the dims that are still open.
std::vector<DimLimit*> limitsOn(DimLimit::End end, std::span<DimLimit> limits) {
  std::vector<DimLimit*> chosen;
  for (DimLimit& limit : limits) {
    if (limit.end == end) chosen.push_back(&limit);
  }
  std::ranges::stable_partition(chosen, [](const DimLimit* limit) { return !limit->name.empty(); });
  return chosen;
}

/// A higher minimum than the exporter's own was declared, or stands for a guard that the archive no longer holds.
void checkMinimum(const DynamicDim& dim, int64_t min) {
  Range range = dim.size.symbol->range;
  auto sizeAt = [&](int64_t value) { return Sym(value) * dim.size.scale + dim.size.offset; };
  require(min >= range.min || range.min <= kExporterMinimum, Code::Input,
          "--min-dim cannot lower {}, because the export assumed that it is at least {}; export again for smaller "
          "sizes",
          dim.name, sizeAt(range.min));
  if (min > range.max)
    fail(Code::Input, "--min-dim leaves no size for {}, which is at most {}", dim.name, sizeAt(range.max));
}

}  // namespace

std::map<std::string, int64_t> symbolMaxima(std::span<DimLimit> limits, const InputShapes& inputs,
                                            FunctionRef<bool(const std::string&)> isSymbol) {
  std::map<std::string, int64_t> maxima;
  std::vector<DynamicDim> dims = dynamicDimsOf(inputs);
  for (DimLimit* limit : limitsOn(DimLimit::End::Max, limits)) {
    auto lower = [&](const std::string& symbol, int64_t max) {
      int64_t& known = maxima.try_emplace(symbol, max).first->second;
      known = std::min(known, max);
      limit->matched = true;
    };
    if (isSymbol(limit->name)) {
      lower(limit->name, limit->size);
      continue;
    }
    for (const DynamicDim& dim : dims) {
      auto [symbol, scale, offset] = dim.size;
      bool isOpen = symbol->range.max == Range::kUnbounded && !maxima.contains(symbol->text);
      bool applies = limit->name.empty() ? isOpen : dim.isNamedBy(*limit);
      if (applies) lower(symbol->text, (limit->size - offset) / scale);
    }
  }
  return maxima;
}

std::map<std::string, int64_t> symbolMinima(std::span<DimLimit> limits, const InputShapes& inputs) {
  std::map<std::string, int64_t> minima;
  std::vector<DynamicDim> dims = dynamicDimsOf(inputs);
  for (DimLimit* limit : limitsOn(DimLimit::End::Min, limits)) {
    const std::map<std::string, int64_t> earlier = minima;
    for (const DynamicDim& dim : dims) {
      auto [symbol, scale, offset] = dim.size;
      bool isOpen = symbol->range.min <= kExporterMinimum && !earlier.contains(symbol->text);
      bool applies = limit->name.empty() ? isOpen : dim.isNamedBy(*limit);
      if (!applies) continue;
      int64_t min = std::max<int64_t>(ceilDiv(Sym(limit->size) - offset, scale).fixed(), 0);
      checkMinimum(dim, min);
      minima[symbol->text] = std::max(minima[symbol->text], min);
      limit->matched = true;
    }
  }
  return minima;
}

}  // namespace ptec
