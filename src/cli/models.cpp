#include "cli/models.h"

#include "cli/calls.h"
#include "compiler/import/file_kind.h"
#include "compiler/ir/text.h"
#include "service/recorded.h"
#include "support/npy.h"

namespace ptec {
namespace {

std::vector<std::vector<OwnedTensor>> readExamples(const Arguments& arguments, Host& host) {
  std::vector<std::vector<OwnedTensor>> examples;
  if (arguments.has(kExampleOption.name) || !arguments.has(kMoreExamplesOption.name)) examples.emplace_back();
  for (const std::string& path : arguments.all(kExampleOption.name)) examples[0].push_back(readNpy(*host.open(path)));
  for (const std::string& folder : arguments.all(kMoreExamplesOption.name))
    examples.push_back(readNumbered(folder, "input", host));
  return examples;
}

}  // namespace

ModelFile openModel(const std::string& operand, const Arguments& arguments, Host& host) {
  size_t sign = operand.find('=');
  bool isNamed = sign != std::string::npos && sign > 0 && operand.find('/') > sign &&
                 host.entryAt(operand) == Host::Entry::Missing;
  SourcePtr source = host.open(isNamed ? operand.substr(sign + 1) : operand);
  std::string method = isNamed ? operand.substr(0, sign) : "";
  auto capture = [source, method, &arguments, &host](const OpTable& ops) {
    std::vector<Recording> recordings;
    if (!host.recordTorchScript(*source, method, readExamples(arguments, host), recordings))
      throw torchScriptRefusal(*source);
    return methodOf(recordings, ops);
  };
  return {source, method, capture};
}

Model loadModel(std::span<const ModelFile> files, const Arguments& arguments) {
  std::vector<DimLimit> limits;
  for (const std::string& text : arguments.all(kMaxDimOption.name)) limits.push_back(parseDimLimit(text));
  return loadModel(files, std::move(limits));
}

PassManager passManagerFor(const Arguments& arguments, Host& host) {
  std::vector<std::string> printed = arguments.all(kDumpOption.name);
  for (const std::string& name : printed) {
    if (name != "all" && name != "quantize" && name != "partition") passNamed(name);
  }
  auto start = std::make_shared<double>();
  PassManager manager;
  manager.before = [&host, start](const Pass&, const Method&) { *start = host.seconds(); };
  manager.after = [&host, start, printed, times = arguments.has(kTimingOption.name)](const Pass& pass,
                                                                                     const Method& method) {
    if (times) host.writeError(format("{:9.2f} ms  {}\n", 1000 * (host.seconds() - *start), pass.name));
    if (std::ranges::count(printed, pass.name) + std::ranges::count(printed, "all") == 0) return;
    host.writeError(printable(format("// after {}\n{}\n", pass.name, print(method, {.locations = true}))));
  };
  return manager;
}

}  // namespace ptec
