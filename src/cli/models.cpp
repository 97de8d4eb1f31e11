#include "cli/models.h"

#include "compiler/import/file_kind.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/service/recorded.h"
#include "ptec/support/npy.h"

namespace ptec {
namespace {

std::vector<std::vector<OwnedTensor>> readExamples(const CallFiles& files, Host& host) {
  std::vector<std::vector<OwnedTensor>> examples;
  if (!files.inputs.empty() || files.folders.empty()) examples.emplace_back();
  for (const std::string& path : files.inputs) examples[0].push_back(readNpy(*host.open(path)));
  for (const std::string& folder : files.folders) examples.push_back(readNumbered(folder, "input", host));
  return examples;
}

}  // namespace

Options exampleOptions(CallFiles& examples) {
  return {
      {.name = "input",
       .field = &examples.inputs,
       .placeholder = "FILE",
       .help = "for TorchScript: an example .npy for each input, in order"},
      {.name = "call",
       .field = &examples.folders,
       .placeholder = "DIR",
       .help = "for TorchScript: an example of other sizes; dims with three sizes become dynamic"},
  };
}

ModelFile openModel(const std::string& operand, const CallFiles& examples, Host& host) {
  size_t sign = operand.find('=');
  bool isNamed = sign != std::string::npos && sign > 0 && operand.find_first_of("/\\") > sign &&
                 host.entryAt(operand) == Host::Entry::Missing;
  SourcePtr source = host.open(isNamed ? operand.substr(sign + 1) : operand);
  std::string method = isNamed ? operand.substr(0, sign) : "";
  auto capture = [source, method, &examples, &host](const OpTable& ops) {
    std::vector<Recording> recordings;
    if (!host.recordTorchScript(*source, method, readExamples(examples, host), recordings))
      throw torchScriptRefusal(*source);
    return methodOf(recordings, ops);
  };
  return {source, method, capture};
}

Folder openFolder(const std::string& path, Host& host) {
  require(host.entryAt(path) == Host::Entry::Folder, Code::Io, "{} is not a folder", path);
  std::vector<std::string> files = host.list(path);
  std::ranges::sort(files);
  std::string prefix = path.ends_with('/') ? path : path + '/';
  return {path, std::move(files), [prefix, &host](const std::string& file) { return host.open(prefix + file); }};
}

void addModel(ModelRequest& request, const std::string& operand, const CallFiles& examples, Host& host) {
  if (host.entryAt(operand) != Host::Entry::Folder) return request.files.push_back(openModel(operand, examples, host));
  require(!request.checkpoint, Code::Usage, "{} is a folder, so it must be the only model", operand);
  request.checkpoint = openFolder(operand, host);
}

Options PassLog::options() {
  return {
      {.name = "print-after",
       .field = &printedAfter,
       .placeholder = "PASS",
       .help = "print the IR after this pass, or after `all`"},
      {.name = "time-passes", .field = &printsTimes, .help = "print how long each pass takes"},
  };
}

PassManager PassLog::manager(Host& host) const {
  for (const std::string& name : printedAfter) {
    if (name != "all" && name != "quantize" && name != "partition") passNamed(name);
  }
  auto start = std::make_shared<double>();
  PassManager manager;
  manager.before = [&host, start](const Pass&, const Method&) { *start = host.seconds(); };
  manager.after = [&host, start, log = *this](const Pass& pass, const Method& method) {
    if (log.printsTimes) host.writeError(format("{:9.2f} ms  {}\n", 1000 * (host.seconds() - *start), pass.name));
    auto asksForIt = [&](const std::string& name) { return name == pass.name || name == "all"; };
    if (std::ranges::none_of(log.printedAfter, asksForIt)) return;
    host.writeError(printable(format("// after {}\n{}\n", pass.name, print(method, {.locations = true}))));
  };
  return manager;
}

}  // namespace ptec
