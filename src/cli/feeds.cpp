#include "cli/feeds.h"

#include <algorithm>

namespace ptec {
namespace {

bool hasInputNamed(const Session& session, std::string_view input) {
  return std::ranges::any_of(session.methodNames(), [&](const std::string& method) {
    return std::ranges::count(session.signature(method).inputs, input, &Port::name) > 0;
  });
}

/// `output` is a name or a position.
size_t outputPosition(const MethodMetadata& signature, std::string_view output) {
  const std::vector<Port>& ports = signature.outputs;
  int64_t position = std::ranges::find(ports, output, &Port::name) - ports.begin();
  bool isKnown = position < std::ssize(ports) || parseNumber(output, position);
  require(isKnown && position >= 0 && position < std::ssize(ports), Code::Input,
          "--feed names the output `{}` of {}, which has only: {}", output, signature.name,
          join(ports, ", ", [](const Port& port) { return port.name; }));
  return position;
}

}  // namespace

Feeds::Feeds(const Session& session, const std::map<std::string, std::string>& sources) {
  for (const auto& [input, source] : sources) {
    require(!input.empty(), Code::Usage, "--feed needs the name of an input, as in --feed memory={}", source);
    require(hasInputNamed(session, input), Code::Input,
            "--feed names `{}`, but no method has such an input; `ptec inspect` lists them", input);
    size_t colon = source.find(':');
    const MethodMetadata& signature = session.signature(source.substr(0, colon));
    std::string output = colon == std::string::npos ? "0" : source.substr(colon + 1);
    byInput_.emplace(input, Feed{signature.name, outputPosition(signature, output)});
  }
}

void Feeds::remember(std::string_view method, std::span<const Tensor> outputs) {
  for (auto& [input, feed] : byInput_) {
    if (feed.method == method) feed.latest = OwnedTensor::copyOf(outputs[feed.output]);
  }
}

std::optional<OwnedTensor> Feeds::valueFor(const std::string& input) const {
  auto found = byInput_.find(input);
  if (found == byInput_.end()) return std::nullopt;
  const Feed& feed = found->second;
  require(feed.latest.has_value(), Code::Input,
          "the input {} is fed by {}, which has not been called yet; call that first, or give this call a file for it",
          input, feed.method);
  return feed.latest;
}

}  // namespace ptec
