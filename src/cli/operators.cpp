#include "cli/commands.h"
#include "ptec/compiler/decompose/all_ops.h"
#include "support/json.h"

namespace ptec {
namespace {

constexpr size_t kLineWidth = 116;

/// The operators that a model can hold, as opposed to those that conversion introduces.
std::vector<const Op*> publicOps() {
  std::vector<const Op*> ops;
  for (const Op& op : allOps().all()) {
    if (!op.name.starts_with("ptec::")) ops.push_back(&op);
  }
  std::ranges::sort(ops, {}, &Op::name);
  return ops;
}

void printNames(Host& host, std::string_view title, FunctionRef<bool(const Op&)> belongs) {
  print(host, "{}:", title);
  std::string line = " ";
  for (const Op* op : publicOps()) {
    if (!belongs(*op)) continue;
    std::string_view name = op->name.substr(op->name.starts_with("aten::") ? 6 : 0);
    if (line.size() + name.size() >= kLineWidth) print(host, "{}", std::exchange(line, " "));
    line += format(" {}", name);
  }
  print(host, "{}", line);
}

void printJson(Host& host) {
  JsonWriter json;
  json.objects(publicOps(), [&](const Op* op) {
    json.field("name", op->name);
    json.field("schema", op->schema);
    json.key("parameters").array(op->params, [&](const Param& param) { json.value(param.name); });
    json.field("stock", !op->has(NotStock));
    json.field("random", op->has(Random));
  });
  print(host, "{}", json.text());
}

void printLists(Host& host) {
  printNames(host, "On ptec's runtime and ExecuTorch's", [](const Op& op) { return !op.has(NotStock); });
  printNames(host, "\nOn ptec's runtime alone, in some or all uses", [](const Op& op) { return op.has(NotStock); });
}

class OperatorsCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    return {{.name = "json", .field = &printsJson_, .help = "print JSON, with each operator's schema"}};
  }

  void run(std::span<const std::string>) override {
    if (printsJson_) return printJson(host_);
    printLists(host_);
  }

 private:
  bool printsJson_ = false;
};

}  // namespace

CommandInfo operatorsCommand() {
  return {"operators", "", "List the operators that can be converted", makeCommand<OperatorsCommand>};
}

}  // namespace ptec
