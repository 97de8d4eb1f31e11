#include "cli/models.h"

#include "ir/text.h"

namespace ptec {

ModelFile openModel(const std::string& operand, Host& host) {
  size_t sign = operand.find('=');
  bool isNamed = sign != std::string::npos && sign > 0 && operand.find('/') > sign &&
                 host.entryAt(operand) == Host::Entry::Missing;
  return isNamed ? ModelFile{host.open(operand.substr(sign + 1)), operand.substr(0, sign)}
                 : ModelFile{host.open(operand)};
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
