#include "backends/aot/delegate/payload.h"

#include "support/json.h"

namespace ptec::aot {

std::optional<Payload> Payload::of(const SourcePtr& library) {
  constexpr uint64_t kEndBytes = sizeof(uint64_t) + kTrailerMark.size();
  if (library->size() < kEndBytes) return std::nullopt;
  Blob end = library->read(library->size() - kEndBytes, kEndBytes);
  if (!end.text().ends_with(kTrailerMark)) return std::nullopt;
  auto length = readScalar<uint64_t>(end.bytes(), 0);
  JsonDocument document(library->read(library->size() - kEndBytes - length, length).text(), "a library's trailer");
  Json json = document.root();
  uint64_t codeBytes = json["code_bytes"].integer();
  uint64_t programOffset = codeBytes + paddingAfter(codeBytes);
  return Payload{.codeBytes = codeBytes,
                 .program = partOf(library, library->name(), programOffset, json["program_bytes"].integer()),
                 .call = {std::string(json["inputs"].string()), std::string(json["outputs"].string())}};
}

}  // namespace ptec::aot
