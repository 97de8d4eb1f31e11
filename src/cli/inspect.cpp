#include "cli/commands.h"
#include "cli/models.h"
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
    if (host_.entryAt(operands[0]) == Host::Entry::Folder) {
      request_.model.checkpoint = openFolder(operands[0], host_);
    } else {
      request_.model.files = {{host_.open(operands[0])}};
    }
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
