// The functions of ptec/ptec.h.
#include "boundary.h"
#include "cli/arguments.h"
#include "cli/calls.h"
#include "cli/command_line.h"
#include "llm/generation/generation_options.h"
#include "native_host.h"
#include "ptec/files.h"
#include "types.h"

using namespace ptec;
using namespace ptec::c;

struct ptec_program {  // NOLINT(readability-identifier-naming): C's name
  ptec_program(const SourcePtr& source, const LoadOptions& options) : session(source, options), table(session) {}

  const MethodMetadata& signature(const char* name) const {
    return session.signature(methodToRun(session, name ? name : ""));
  }

  Session session;
  MethodTable table;
  /// It knows what the cache holds, so whatever else changes the state discards it.
  std::optional<Generator> generator;
  std::optional<std::map<std::string, Blob>> textFiles;
};

namespace {

class SilentHost final : public NativeHost {
 public:
  void writeOutput(std::string_view /*text*/) override {}
  void writeError(std::string_view /*text*/) override {}
};

void setOptions(std::string_view function, const Options& rows, const char* const* options) {
  SilentHost host;
  parseArguments({.name = function}, rows, wordsOf(options), host);
}

ptec_status load(const char* const* options, ptec_program** program, FunctionRef<SourcePtr()> open) {
  return guard([&] {
    *given(program, "program") = nullptr;
    SilentHost host;
    LoadOptions settings{.threads = defaultThreadCount(host)};
    Limits limits;
    setOptions("ptec_load", joined({optionsOf(settings), {limitOption(limits)}}), options);
    ScopedLimits scope(limits);
    *program = new ptec_program(open(), settings);
  });
}

ptec_ending endingInC(Ending ending) {
  if (ending == Ending::Stop) return PTEC_ENDED_AT_STOP;
  return ending == Ending::ContextFull ? PTEC_ENDED_WITH_FULL_CONTEXT : PTEC_ENDED_AT_MAX_TOKENS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C's names
const char* ptec_version() { return PTEC_VERSION; }
const char* ptec_last_error() { return lastError(); }

ptec_status ptec_convert(const char* model, const char* output, const char* const* options) {
  return guard([&] {
    std::vector<std::string> words{"-o", given(output, "output")};
    for (std::string& word : wordsOf(options)) words.push_back(std::move(word));
    words.insert(words.end(), {"--", given(model, "model")});
    SilentHost host;
    runOneCommand("convert", words, host);
  });
}

ptec_status ptec_load(const char* path, const char* const* options, ptec_program** program) {
  return load(options, program, [&] { return openFile(given(path, "path")); });
}

ptec_status ptec_load_bytes(const void* data, size_t size, const char* const* options, ptec_program** program) {
  return load(options, program, [&] {
    return memorySource("the program", Buffer::copyOf({static_cast<const uint8_t*>(given(data, "data")), size}));
  });
}

void ptec_unload(ptec_program* program) { delete program; }

ptec_status ptec_methods(const ptec_program* program, const ptec_method** methods, size_t* count) {
  return guard([&] {
    std::span all = given(program, "program")->table.methods();
    *given(methods, "methods") = all.data();
    *given(count, "count") = all.size();
  });
}

ptec_status ptec_find_method(const ptec_program* program, const char* name, const ptec_method** method) {
  return guard([&] {
    const std::string& found = given(program, "program")->signature(name).name;
    std::span all = program->table.methods();
    *given(method, "method") = &*std::ranges::find(all, found, &ptec_method::name);
  });
}

ptec_status ptec_run(ptec_program* program, const char* name, const ptec_tensor* inputs, size_t input_count,
                     ptec_tensor* outputs, size_t output_count) {
  return guard([&] {
    const MethodMetadata& signature = given(program, "program")->signature(name);
    require(output_count == signature.outputs.size(), Code::Usage, "`output_count` must be {} for {}, not {}",
            signature.outputs.size(), signature.name, output_count);
    if (output_count > 0) given(outputs, "outputs");
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < input_count; ++i) tensors.push_back(fromC(given(inputs, "inputs")[i]));
    program->generator.reset();
    std::ranges::transform(program->session.run(signature.name, tensors), outputs, toC);
  });
}

ptec_status ptec_mutated_input(const ptec_program* program, const char* name, size_t position, ptec_tensor* value) {
  return guard([&] {
    const MethodMetadata& signature = given(program, "program")->signature(name);
    *given(value, "value") = toC(program->session.mutatedInput(signature.name, position));
  });
}

ptec_status ptec_reset(ptec_program* program) {
  return guard([&] {
    given(program, "program")->generator.reset();
    program->session.resetState();
  });
}

ptec_status ptec_start_generation(ptec_program* program, const int64_t* prompt, size_t count,
                                  const char* const* options) {
  return guard([&] {
    GenerateOptions settings;
    setOptions("ptec_start_generation", optionsOf(settings), options);
    std::optional<Generator>& generator = given(program, "program")->generator;
    if (!generator) generator.emplace(program->session);
    generator->start({given(prompt, "prompt"), prompt + count}, std::move(settings));
  });
}

ptec_status ptec_next_token(ptec_program* program, int64_t* token, ptec_ending* ending) {
  return guard([&] {
    given(token, "token");
    given(ending, "ending");
    std::optional<Generator>& generator = given(program, "program")->generator;
    if (!generator) fail(Code::Usage, "no generation is going on; call ptec_start_generation");
    std::optional<Token> next = generator->next();
    *token = next.value_or(-1);
    *ending = next ? PTEC_NOT_ENDED : endingInC(generator->ending().value());
  });
}

ptec_status ptec_text_file(ptec_program* program, const char* file, const char** text, size_t* size) {
  return guard([&] {
    auto& files = given(program, "program")->textFiles;
    if (!files) files = program->session.textFiles();
    auto found = files->find(given(file, "file"));
    if (found == files->end()) fail(Code::Usage, "the program has no {}; convert a folder that has one", file);
    *given(text, "text") = found->second.text().data();
    *given(size, "size") = found->second.size();
  });
}
// NOLINTEND(readability-identifier-naming)
