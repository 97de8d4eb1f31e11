#include "cli/commands.h"
#include "cli/models.h"
#include "ptec/compiler/export/pt2/write_pt2.h"
#include "ptec/compiler/ir/text.h"
#include "service/option_table.h"

namespace ptec {
namespace {

class OptCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        {.name = "passes",
         .field = OptionField::one<std::string>([this](const std::string& list) { choosePasses(list); }),
         .placeholder = "A,B",
         .help = "any of functionalize, cse, simplify, decompose and dce, in the order to run them"},
        {.name = "o",
         .field = &outputPath_,
         .placeholder = "FILE",
         .help = "write an archive for PyTorch if FILE ends in .pt2, or else the IR with every constant in full"},
        {.name = "locations",
         .field = &printing_.locations,
         .help = "end each line with the module and source line that it came from"},
    };
    return joined({own, optionsOf(request_), exampleOptions(examples_), log_.options()});
  }

  void run(std::span<const std::string> operands) override {
    request_.files = {openModel(operands[0], examples_, host_)};
    Model model = loadModel(request_.files, request_.dimLimits);
    PassManager manager = log_.manager(host_);
    manager.verifiesTypes = true;
    for (Method& method : model) {
      // The other passes take no views or in-place writes.
      if (!passes_.empty() && passes_[0]->name != "functionalize" && !isFunctional(method))
        manager.run(passNamed("functionalize"), method);
      for (const Pass* pass : passes_) manager.run(*pass, method);
    }
    if (outputPath_) return save(model, *outputPath_);
    host_.writeOutput(printable(print(model, printing_)));
  }

 private:
  void choosePasses(std::string_view list) {
    for (std::string_view name : split(list, ",")) {
      if (!name.empty()) passes_.push_back(&passNamed(name));
    }
  }

  void save(const Model& model, const std::string& path) {
    bool isArchive = path.ends_with(".pt2");
    require(!isArchive || model.size() == 1, Code::Usage, "a .pt2 holds one method, but this model has {}",
            model.size());
    std::unique_ptr<OutputFile> file = host_.create(path);
    if (isArchive) {
      writePt2(model[0], *file);
    } else {
      printing_.maxElements = INT64_MAX;
      file->write(0, bytesOf(print(model, printing_)));
    }
    file->commit();
  }

  ModelRequest request_;
  CallFiles examples_;
  std::vector<const Pass*> passes_;
  PassLog log_;
  PrintOptions printing_;
  std::optional<std::string> outputPath_;
};

}  // namespace

CommandInfo optCommand() {
  return {"opt", "FILE", "Run passes on a .pt2 or text IR, and print the IR", makeCommand<OptCommand>};
}

}  // namespace ptec
