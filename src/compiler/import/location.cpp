#include "compiler/import/location.h"

#include <algorithm>

namespace ptec {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

/// An installed package's file from the package down, and any other file by its name alone.
std::string portablePath(std::string_view absolute) {
  constexpr std::string_view kPackages = "-packages/";
  std::string path(absolute);
  std::ranges::replace(path, '\\', '/');
  if (path.starts_with("torch/")) return path;
  size_t packages = path.rfind(kPackages);
  return path.substr(packages != kNotFound ? packages + kPackages.size() : path.rfind('/') + 1);
}

/// The innermost frame outside PyTorch itself, or failing that the innermost.
void readFrame(std::string_view trace, Location& location) {
  constexpr std::string_view kFile = "File \"";
  constexpr std::string_view kLine = "\", line ";
  for (size_t start = trace.rfind(kFile); start != kNotFound; start = trace.rfind(kFile)) {
    std::string_view frame = trace.substr(start + kFile.size());
    trace = trace.substr(0, start);
    size_t end = frame.find(kLine);
    if (end == kNotFound) continue;
    std::string file = portablePath(frame.substr(0, end));
    bool isUsers = !file.starts_with("torch/") && !file.starts_with('<');
    if (!isUsers && !location.file.empty()) continue;
    frame.remove_prefix(end + kLine.size());
    location.file = std::move(file);
    parseNumber(frame.substr(0, frame.find_first_not_of("0123456789")), location.line);
    if (isUsers) return;
  }
}

}  // namespace

Loc readLocation(Json metadata, std::string_view node, std::string_view op) {
  Location location{std::string(node), std::string(op)};
  if (Json trace = metadata ? metadata.find("stack_trace") : Json()) readFrame(trace.string(), location);
  if (Json stack = metadata ? metadata.find("nn_module_stack") : Json()) {
    // Entries are "key,path,class", outermost first.
    std::vector<std::string_view> fields = split(stack.string().substr(stack.string().rfind(';') + 1), ",");
    if (fields.size() >= 3 && !fields[1].starts_with("_empty_nn_module")) location.module = fields[1];
  }
  return std::make_shared<Location>(std::move(location));
}

}  // namespace ptec
