#include "ptec/support/limits.h"

#include <algorithm>

#include "ptec/support/tensor.h"

namespace ptec {
namespace {

thread_local Limits current;

struct Setting {
  std::string_view name;
  int64_t Limits::* field;
  int64_t highest;
};
/// Each level of nesting takes stack. The highest limit is what fits in WebAssembly's, which is the smallest.
constexpr Setting kSettings[] = {{"nesting", &Limits::nesting, 400},
                                 {"nodes", &Limits::nodes, INT32_MAX},
                                 {"rank", &Limits::rank, kMaxRank},
                                 {"inflation", &Limits::inflation, INT32_MAX},
                                 {"allocation", &Limits::allocation, INT32_MAX}};

constexpr uint64_t kMegabyte = 1'000'000;

[[noreturn]] void refuse(Code code, const std::string& excess, std::string_view name, int64_t limit) {
  fail(code, "{}, which is beyond the limit {}={}; if the file is sound, raise it with --limit", excess, name, limit);
}

}  // namespace

void Limits::set(std::string_view assignment) {
  std::vector<std::string_view> parts = split(assignment, "=");
  const Setting* setting = std::ranges::find(kSettings, parts[0], &Setting::name);
  require(setting != std::end(kSettings), Code::Usage, "`{}` is not a limit; the limits are {}", parts[0],
          join(kSettings, ", ", [](const Setting& each) { return each.name; }));
  int64_t value = 0;
  require(parts.size() == 2 && parseNumber(parts[1], value) && value >= 1 && value <= setting->highest, Code::Usage,
          "a limit is given as {}=N, with N from 1 to {}, not `{}`", setting->name, setting->highest, assignment);
  this->*setting->field = value;
}

ScopedLimits::ScopedLimits(const Limits& limits) : outer_(current) { current = limits; }
ScopedLimits::~ScopedLimits() { current = outer_; }

void limitNesting(int64_t depth, std::string_view what) {
  if (depth <= current.nesting) return;
  refuse(Code::Format, format("there are {} levels of nesting in {}", depth, what), "nesting", current.nesting);
}

void limitNodes(uint64_t count) {
  if (count <= current.nodes) return;
  refuse(Code::Unsupported, format("a graph has grown to {} nodes", count), "nodes", current.nodes);
}

void limitRank(int64_t dims) {
  if (dims <= current.rank) return;
  require(dims <= kMaxRank, Code::Unsupported, "tensors of more than {} dims are not supported", kMaxRank);
  refuse(Code::Unsupported, format("a tensor has {} dims", dims), "rank", current.rank);
}

void limitInflation(uint64_t bytes, std::string_view what) {
  if (bytes <= current.inflation * kMegabyte) return;
  refuse(Code::Memory, format("{} expands to {}", what, formatBytes(bytes)), "inflation", current.inflation);
}

void limitAllocation(uint64_t bytes) {
  if (bytes <= current.allocation * kMegabyte) return;
  refuse(Code::Memory, format("{} of memory are needed in one piece", formatBytes(bytes)), "allocation",
         current.allocation);
}

}  // namespace ptec
