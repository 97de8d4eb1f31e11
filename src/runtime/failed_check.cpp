#include "runtime/failed_check.h"

#include <cctype>

#include "support/checks.h"

namespace ptec {
namespace {

bool isLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Where `text` has `name`, not as a part of a longer name.
size_t findName(std::string_view text, std::string_view name, size_t from = 0) {
  if (name.empty()) return std::string_view::npos;
  for (size_t at = text.find(name, from); at != std::string_view::npos; at = text.find(name, at + 1)) {
    std::string_view after = text.substr(at + name.size());
    bool starts = at == 0 || (!isLetter(text[at - 1]) && text[at - 1] != '.');
    bool ends = after.empty() || after.starts_with(".shape[") || (!isLetter(after[0]) && after[0] != '.');
    if (starts && ends) return at;
  }
  return std::string_view::npos;
}

/// Spells each symbol that is an input's size as that size.
std::string withoutSymbols(std::string text, std::span<const Port> ports) {
  for (const Port& port : ports) {
    for (int dim = 0; dim < port.type.rank(); ++dim) {
      const Atom* symbol = port.type.shape[dim].atom();
      if (!symbol) continue;
      std::string size = format("{}.shape[{}]", port.name, dim);
      size_t at = findName(text, symbol->text);
      while (at != std::string::npos) {
        text.replace(at, symbol->text.size(), size);
        at = findName(text, symbol->text, at + size.size());
      }
    }
  }
  return text;
}

/// Shows the value of an integer that was passed for a Python number, and the type of any other tensor.
std::string describeInput(const Tensor& input) {
  return input.rank() == 0 && input.dtype == DType::I64 ? format("{}", *input.as<int64_t>()) : format("{}", input);
}

}  // namespace

void explainFailedCheck(Error& error, std::span<const Port> ports, std::span<const Tensor> inputs) {
  if (error.code != Code::Execution || !error.where || !error.where->op.starts_with(kCheckPrefix)) return;
  Location where = *error.where;
  std::string message = where.op.substr(kCheckPrefix.size());
  if (message.ends_with('"')) message.pop_back();
  where.op = "a check";
  error.where = where.module.empty() && where.file.empty() ? nullptr : std::make_shared<Location>(std::move(where));
  if (!message.starts_with(kAssumptionPrefix)) {
    error.message = format("the call fails the check \"{}\"", message);
    return;
  }

  std::string assumption = withoutSymbols(message.substr(kAssumptionPrefix.size()), ports);
  std::vector<std::string_view> culprits;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (findName(assumption, ports[i].name) == std::string::npos) continue;
    culprits.push_back(ports[i].name);
    error.notes.push_back(format("{} is {}", ports[i].name, describeInput(inputs[i])));
  }
  std::string subject = "the call does";
  if (culprits.size() == 1) subject = format("the input {} does", culprits[0]);
  if (culprits.size() > 1) subject = format("the inputs {} do", join(culprits, " and "));
  error.code = Code::Input;
  error.message = format("{} not fit: {}{}", subject, kAssumptionPrefix, assumption);
  error.notes.emplace_back("The program holds only the path that the example took; export again with such an input.");
}

}  // namespace ptec
