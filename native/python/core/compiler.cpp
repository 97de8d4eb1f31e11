// Converting, describing and verifying models.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "bindings.h"
#include "cli/guarded_host.h"
#include "cli/models.h"
#include "native_host.h"
#include "service/option_table.h"
#include "service/verify/report.h"

namespace ptec::python {
namespace {

using namespace nb::literals;

/// `files` holds a `File` of _files.py for each method.
void readModel(const nb::dict& files, ModelRequest& model, Host& host) {
  for (auto [method, file] : files) {
    nb::object path = file.attr("path");
    if (path.is_none() || host.entryAt(fromBytes(path)) != Host::Entry::Folder) {
      model.files.push_back({sourceOf(file, host), nb::cast<std::string>(method)});
    } else {
      require(files.size() == 1, Code::Usage, "{} is a folder, so it must be the only model", fromBytes(path));
      model.checkpoint = openFolder(fromBytes(path), host);
    }
  }
}

class OutputInMemory final : public OutputFile {
 public:
  explicit OutputInMemory(MemorySink& contents) : contents_(contents) {}
  void write(uint64_t offset, Bytes bytes) override { contents_.write(offset, bytes); }
  void finish() override {}
  void commit() override {}

 private:
  MemorySink& contents_;
};

/// The method "" stands for the only one.
std::map<std::string, std::vector<Sample>> calibrationOf(nb::handle callsByMethod, const Model& model) {
  nb::gil_scoped_acquire gil;
  std::map<std::string, std::vector<Sample>> calibration;
  for (auto [key, calls] : nb::cast<nb::dict>(callsByMethod)) {
    auto name = nb::cast<std::string>(key);
    require(!name.empty() || model.size() == 1, Code::Usage, "with several methods, give calibration by method");
    auto method = name.empty() ? model.begin() : std::ranges::find(model, name, &Method::name);
    if (method == model.end()) fail(Code::Usage, "calibration names `{}`, which is not a method", name);
    std::vector<Port> ports = inputPorts(*method);
    for (nb::handle call : calls) calibration[method->name].push_back(GivenTensors(call, ports).copies());
  }
  return calibration;
}

/// Gives the reply's JSON and, if there is no `output`, the program.
nb::tuple convertModel(const nb::dict& files, nb::handle settings, nb::handle output, nb::handle weights,
                       nb::handle tokenizer, nb::handle calibration, nb::handle progress) {
  NativeHost native;
  GuardedHost host(native);
  ConvertRequest request;
  ScopedLimits limits(readSettings(settings, optionsOf(request)));
  readModel(files, request.model, host);
  if (!tokenizer.is_none()) request.tokenizer = openFolder(fromBytes(tokenizer), host);
  if (!calibration.is_none())
    request.readCalibration = [&](const Model& model) { return calibrationOf(calibration, model); };

  MemorySink program;
  auto creatorOf = [&](nb::handle path) { return [&host, name = fromBytes(path)] { return host.create(name); }; };
  request.createProgram = [&] { return std::make_unique<OutputInMemory>(program); };
  if (!output.is_none()) request.createProgram = creatorOf(output);
  if (!weights.is_none()) request.createWeights = creatorOf(weights);
  auto report = [&](std::string_view stage, uint64_t done, uint64_t total) {
    nb::gil_scoped_acquire gil;
    progress(stage, done, total);
  };
  if (!progress.is_none()) reportProgress(request.options, report);

  std::string reply;
  withoutGil([&] { reply = serve(request).json(); });
  return nb::make_tuple(toBytes(reply), toBytes(textOf(program.bytes())));
}

nb::bytes inspectFile(const nb::dict& files, nb::handle settings) {
  NativeHost host;
  InspectRequest request;
  ScopedLimits limits(readSettings(settings, optionsOf(request)));
  readModel(files, request.model, host);
  std::string reply;
  withoutGil([&] { reply = serve(request).json(); });
  return toBytes(reply);
}

std::vector<VerifyCall> givenCalls(nb::handle calls, const MethodMetadata& signature) {
  std::vector<VerifyCall> result;
  for (nb::handle call : calls) {
    result.push_back({GivenTensors(call[0], signature.inputs).copies()});
    nb::object expected = call[1];
    if (!expected.is_none()) result.back().expected = GivenTensors(expected, signature.outputs).copies();
  }
  return result;
}

std::vector<VerifyCall> exampleCalls(const ModelFile& file, const MethodMetadata& signature) {
  VerifyCall call{.inputs = exampleInputs(file.source, signature.name), .source = "the archive's example"};
  require(call.inputs.size() == signature.inputs.size(), Code::Input, "{} has no example; give --call",
          file.source->name());
  // A fault in the state shows only in a later call.
  return std::vector<VerifyCall>(signature.state.empty() ? 1 : 3, call);
}

/// `oracle` is an `Oracle` of _eager.py.
void askOracle(nb::handle oracle, VerifyCall& call, const MethodMetadata& signature) {
  nb::list inputs;
  for (const OwnedTensor& input : call.inputs)
    inputs.append(nb::make_tuple(toNumpy(copyForNumpy(input.view())), longName(input.dtype)));
  call.expected = GivenTensors(oracle(inputs), signature.outputs).copies();
}

/// Gives the reply's JSON, its text, and the exception to raise if it did not pass.
nb::tuple verifyProgram(const nb::dict& files, nb::handle file, nb::handle settings, nb::handle calls,
                        nb::handle oracle) {
  NativeHost host;
  VerifyRequest request{.load = {.threads = defaultThreadCount(host)}};
  ScopedLimits limits(readSettings(settings, optionsOf(request)));
  readModel(files, request.model, host);
  SourcePtr program = sourceOf(file, host);
  request.loadProgram = [&] { return std::pair(Session(program, request.load), program); };
  if (!calls.is_none() || !oracle.is_none()) {
    request.readCalls = [&](const MethodMetadata& signature) {
      nb::gil_scoped_acquire gil;
      std::vector<VerifyCall> result =
          calls.is_none() ? exampleCalls(request.model.files.at(0), signature) : givenCalls(calls, signature);
      if (oracle.is_none()) return result;
      for (VerifyCall& call : result) askOracle(oracle, call, signature);
      return result;
    };
  }

  Verification verification;
  withoutGil([&] { verification = serve(request); });
  std::optional<Error> failure = failureOf(verification);
  return nb::make_tuple(toBytes(verification.toJson()), toBytes(printable(reportOf(verification))),
                        failure ? exceptionFor(*failure) : nb::none());
}

}  // namespace

void bindCompiler(nb::module_& module) {
  module.def("convert", convertModel, "files"_a, "settings"_a, "output"_a.none(), "weights"_a.none(),
             "tokenizer"_a.none(), "calibration"_a.none(), "progress"_a.none());
  module.def("inspect", inspectFile);
  module.def("verify", verifyProgram, "files"_a, "program"_a, "settings"_a, "calls"_a.none(), "oracle"_a.none());
}

}  // namespace ptec::python
