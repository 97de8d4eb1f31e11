#include "backends/aot/target/target.h"

#include "compiler/codegen/generator.h"
#include "runtime/program_file.h"
#include "support/json.h"

namespace ptec::aot {
namespace {

using codegen::Dialect;
using codegen::KernelPlan;

class KernelTarget final : public Target {
 public:
  std::string_view id() const override { return kBackendId; }
  bool needsEverySymbol() const override { return true; }
  Refusal refuses(const Node& node) const override { return codegen::refuses(node, Dialect::Cpu); }
  CompiledPartition compile(const Graph& partition) const override { return codegen::generate(partition).compiled(); }
};

constexpr std::string_view kFinder = R"(
#include <string.h>

typedef void (*Kernel)(const Arguments&, int, int);

extern "C" Kernel {}(const char* name) {{
  static const struct Entry {{ const char* name; Kernel kernel; }} entries[] = {{
{}    {{0, 0}}}};
  const Entry* entry = entries;
  while (entry->name && strcmp(entry->name, name) != 0) ++entry;
  return entry->kernel;
}}
)";

}  // namespace

const Target& target() {
  static const KernelTarget kTarget;
  return kTarget;
}

std::string librarySource(std::span<const SourcePtr> programs) {
  KernelPlan all{.prelude = codegen::preludeOf(Dialect::Cpu)};
  for (const SourcePtr& program : programs) {
    ProgramFile file(program);
    for (const MethodPlan& method : file.methods) {
      for (const DelegatePlan& delegate : method.delegates) {
        if (delegate.id == kBackendId) all.kernels.merge(KernelPlan::parse(delegate.blob.read().bytes()).kernels);
      }
    }
  }
  auto entryOf = [](const auto& kernel) { return format("    {{\"{0}\", {0}}},\n", kernel.first); };
  return all.source() + format(kFinder, kFinderName, join(all.kernels, "", entryOf));
}

std::string trailerOf(uint64_t codeBytes, uint64_t programBytes, const CallSpec& call) {
  JsonWriter json;
  json.object([&] {
    json.field("code_bytes", codeBytes);
    json.field("program_bytes", programBytes);
    json.field("inputs", call.inputs);
    json.field("outputs", call.outputs);
  });
  std::vector<uint8_t> length;
  appendScalar<uint64_t>(length, json.text().size());
  return format("{}{}{}", json.text(), textOf(length), kTrailerMark);
}

}  // namespace ptec::aot
