// The trailer is a JSON object, its length in 64 bits, and a mark.
#include "backends/aot/delegate/payload.h"

#include "support/checked.h"
#include "support/json.h"

namespace ptec::aot {
namespace {

constexpr std::string_view kMark = "ptecAOT1";
constexpr uint64_t kEndBytes = sizeof(uint64_t) + kMark.size();

}  // namespace

uint64_t paddingAfter(uint64_t codeBytes) { return alignUp(codeBytes, 4096) - codeBytes; }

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
  return format("{}{}{}", json.text(), textOf(length), kMark);
}

std::optional<Payload> Payload::of(const SourcePtr& library) {
  if (library->size() < kEndBytes) return std::nullopt;
  Blob end = library->read(library->size() - kEndBytes, kEndBytes);
  if (!end.text().ends_with(kMark)) return std::nullopt;
  auto length = readScalar<uint64_t>(end.bytes(), 0);
  JsonDocument document(library->read(library->size() - kEndBytes - length, length).text(), "a library's trailer");
  Json json = document.root();
  uint64_t codeBytes = json["code_bytes"].integer();
  return Payload{codeBytes,
                 partOf(library, library->name(), codeBytes + paddingAfter(codeBytes), json["program_bytes"].integer()),
                 {std::string(json["inputs"].string()), std::string(json["outputs"].string())}};
}

}  // namespace ptec::aot
