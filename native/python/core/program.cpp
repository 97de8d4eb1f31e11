// Loading, running and generating.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "arrays.h"
#include "bindings.h"
#include "cli/calls.h"
#include "llm/generation/generation_options.h"
#include "native_host.h"

namespace ptec::python {
namespace {

Session loadFrom(nb::handle file, nb::handle settings) {
  NativeHost host;
  LoadOptions options{.threads = defaultThreadCount(host)};
  ScopedLimits limits(readSettings(settings, optionsOf(options)));
  SourcePtr source = sourceOf(file, host);
  std::optional<Session> session;
  withoutGil([&] { session.emplace(source, options); });
  return std::move(session).value();
}

class LoadedProgram {
 public:
  LoadedProgram(nb::handle file, nb::handle settings) : session_(loadFrom(file, settings)) {}

  nb::bytes methods() const { return toBytes(methodsAsJson(session_)); }

  nb::list run(std::string_view method, nb::handle given) {
    const MethodMetadata& signature = signatureOf(method);
    GivenTensors inputs(given, signature.inputs);
    std::vector<OwnedTensor> outputs;
    takeTurn([&] {
      generator_.reset();
      for (const Tensor& output : session_.run(signature.name, inputs.views())) outputs.push_back(copyForNumpy(output));
    });
    nb::list arrays;
    for (OwnedTensor& output : outputs) arrays.append(toNumpy(std::move(output)));
    return arrays;
  }

  nb::object mutatedInput(std::string_view method, std::string_view name) {
    const MethodMetadata& signature = signatureOf(method);
    auto port = std::ranges::find(signature.inputs, name, &Port::name);
    require(port != signature.inputs.end() && port->mutated, Code::Usage, "{} writes to no input called {}",
            signature.name, name);
    OwnedTensor value;
    takeTurn([&] { value = copyForNumpy(session_.mutatedInput(signature.name, port - signature.inputs.begin())); });
    return toNumpy(std::move(value));
  }

  void reset() {
    takeTurn([&] {
      generator_.reset();
      session_.resetState();
    });
  }

  /// Gives the number of this generation, and how many tokens were in the cache already.
  std::pair<int, size_t> startGeneration(std::vector<Token> prompt, nb::handle settings) {
    GenerateOptions options;
    readSettings(settings, optionsOf(options));
    std::pair<int, size_t> started;
    takeTurn([&] {
      if (!generator_) generator_.emplace(session_);
      generator_->start(std::move(prompt), std::move(options));
      started = {++generationsStarted_, generator_->reusedTokens()};
    });
    return started;
  }

  /// Gives a token, the ending, or both.
  auto nextToken(int generation) {
    std::pair<std::optional<Token>, std::optional<std::string_view>> step;
    takeTurn([&] {
      if (!generator_ || generation != generationsStarted_)
        fail(Code::Usage, "the program has been used for something else since this generation began; start it again");
      try {
        step.first = generator_->next();
      } catch (...) {
        generator_.reset();
        throw;
      }
      if (std::optional<Ending> ending = generator_->ending()) step.second = toString(*ending);
    });
    return step;
  }

  nb::dict textFiles() const {
    nb::dict files;
    for (const auto& [name, contents] : session_.textFiles()) files[name.c_str()] = toBytes(contents.text());
    return files;
  }

 private:
  const MethodMetadata& signatureOf(std::string_view method) const {
    return session_.signature(methodToRun(session_, method));
  }

  /// No thread waits for the mutex while it holds the GIL, so the two cannot deadlock.
  void takeTurn(FunctionRef<void()> work) {
    withoutGil([&] {
      std::scoped_lock turn(mutex_);
      work();
    });
  }

  std::mutex mutex_;
  Session session_;
  /// It knows what the cache holds, so whatever else changes the state discards it.
  std::optional<Generator> generator_;
  int generationsStarted_ = 0;
};

}  // namespace

void bindProgram(nb::module_& module) {
  nb::class_<LoadedProgram>(module, "Program")
      .def(nb::init<nb::handle, nb::handle>())
      .def("methods", &LoadedProgram::methods)
      .def("run", &LoadedProgram::run)
      .def("mutated_input", &LoadedProgram::mutatedInput)
      .def("reset", &LoadedProgram::reset)
      .def("start_generation", &LoadedProgram::startGeneration)
      .def("next_token", &LoadedProgram::nextToken)
      .def("text_files", &LoadedProgram::textFiles);
}

}  // namespace ptec::python
