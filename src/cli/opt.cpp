#include "cli/commands.h"
#include "cli/models.h"
#include "compiler/export/pt2/write_pt2.h"
#include "compiler/ir/text.h"

namespace ptec {
namespace {

void opt(const Arguments& arguments, Host& host) {
  std::string list = arguments.text("--passes", "");
  std::vector<const Pass*> passes;
  for (std::string_view name : split(list, ",")) {
    if (!name.empty()) passes.push_back(&passNamed(name));
  }
  Model model = loadModel(std::array{openModel(arguments.operands()[0], arguments, host)}, arguments);
  PassManager manager = passManagerFor(arguments, host);
  manager.verifiesTypes = true;
  for (Method& method : model) {
    // The other passes take no views or in-place writes.
    if (!passes.empty() && passes[0]->name != "functionalize" && !isFunctional(method))
      manager.run(passNamed("functionalize"), method);
    for (const Pass* pass : passes) manager.run(*pass, method);
  }

  PrintOptions options{.locations = arguments.has("--locations")};
  if (!arguments.has("-o")) return host.writeOutput(printable(print(model, options)));
  options.maxElements = INT64_MAX;
  std::string path = arguments.required("-o");
  bool isArchive = path.ends_with(".pt2");
  require(!isArchive || model.size() == 1, Code::Usage, "a .pt2 holds one method, but this model has {}", model.size());
  std::unique_ptr<OutputFile> file = host.create(path);
  isArchive ? void(writePt2(model[0], *file)) : file->write(0, bytesOf(print(model, options)));
  file->commit();
}

constexpr Option kOptOptions[] = {
    {"--passes", "A,B", "any of functionalize, cse, simplify, decompose and dce, in the order to run them"},
    {"-o", "FILE", "write an archive for PyTorch if FILE ends in .pt2, or else the IR with every constant in full"},
    {"--locations", "", "end each line with the module and source line that it came from"},
    kMaxDimOption,
    kExampleOption,
    kMoreExamplesOption,
    kDumpOption,
    kTimingOption,
};

}  // namespace

Command optCommand() { return {"opt", "FILE", "Run passes on a .pt2 or text IR, and print the IR", kOptOptions, opt}; }

}  // namespace ptec
