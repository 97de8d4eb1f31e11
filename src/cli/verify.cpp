#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/models.h"
#include "service/option_table.h"
#include "service/verify/report.h"

namespace ptec {
namespace {

std::vector<VerifyCall> readVerifyCalls(const CallFiles& files, const MethodMetadata& signature, Host& host) {
  std::vector<VerifyCall> calls;
  for (CallInputs& call : readCalls(signature, files, host)) {
    if (call.folder.empty()) {
      calls.push_back({.inputs = std::move(call.tensors), .source = join(files.inputs)});
    } else {
      calls.push_back({std::move(call.tensors), readNumbered(call.folder, "expected", host), call.folder});
    }
  }
  return calls;
}

class VerifyCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        {.name = "call",
         .field = &calls_.folders,
         .placeholder = "DIR",
         .help = "a folder of input_0.npy, ... and perhaps expected_0.npy, ... (default: the archive's example)"},
        inputOption(calls_),
        {.name = "json", .field = &printsJson_, .help = "print JSON"},
    };
    return joined({own, optionsOf(request_), {nativeCodeOption(allowsNativeCode_)}});
  }

  void run(std::span<const std::string> operands) override {
    const std::string& programPath = operands[1];
    addModel(request_.model, operands[0], calls_, host_);
    request_.loadProgram = [&] {
      Session session = loadSession(programPath, request_.load, allowsNativeCode_, host_);
      return std::pair(std::move(session), programIn(host_.open(programPath)));
    };
    if (!calls_.empty())
      request_.readCalls = [this](const MethodMetadata& signature) {
        return readVerifyCalls(calls_, signature, host_);
      };

    Verification verification = serve(request_);
    if (printsJson_) {
      print(host_, "{}", verification.toJson());
    } else {
      print(host_, "{}", reportOf(verification));
    }
    if (std::optional<Error> failure = failureOf(verification)) throw Error(*failure);
  }

 private:
  VerifyRequest request_{.load = {.threads = defaultThreadCount(host_)}};
  bool allowsNativeCode_ = false;
  CallFiles calls_;
  bool printsJson_ = false;
};

}  // namespace

CommandInfo verifyCommand() {
  return {"verify", "MODEL PROGRAM", "Compare a program's answers with its model's", makeCommand<VerifyCommand>};
}

}  // namespace ptec
