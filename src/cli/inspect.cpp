#include "cli/commands.h"
#include "service/option_table.h"

namespace ptec {
namespace {

class InspectCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Option json{.name = "json", .field = &printsJson_, .help = "print JSON, with every instruction or node"};
    return joined({{json}, optionsOf(request_)});
  }

  void run(std::span<const std::string> operands) override {
    request_.model.files = {{host_.open(operands[0])}};
    InspectReply reply = serve(request_);
    print(host_, "{}", printsJson_ ? reply.json() : reply.text());
  }

 private:
  InspectRequest request_;
  bool printsJson_ = false;
};

}  // namespace

CommandInfo inspectCommand() {
  return {"inspect", "FILE", "Show a model's or a program's inputs, outputs and operators",
          makeCommand<InspectCommand>};
}

}  // namespace ptec
