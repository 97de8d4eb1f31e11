// The shared library, beside the copy of ptec and XNNPACK that these tests link.
#include <filesystem>

#include "cli/calls.h"
#include "native_host.h"
#include "program_builder.h"
#include "ptec/files.h"
#include "ptec/llm/generator.h"
#include "ptec/ptec.h"
#include "system.h"
#include "testing.h"

namespace ptec {
namespace {

using CProgram = std::unique_ptr<ptec_program, decltype(&ptec_unload)>;

std::string stockFile(std::string_view path) { return repositoryPath(format("tests/fixtures/executorch/{}", path)); }

CProgram loadInC(const std::string& path, const char* const* options = nullptr) {
  ptec_program* program = nullptr;
  REQUIRE_MESSAGE(ptec_load(path.c_str(), options, &program) == PTEC_OK, ptec_last_error());
  return {program, ptec_unload};
}

bool failsWith(ptec_status status, ptec_status expected, std::string_view cause) {
  return status == expected && std::string_view(ptec_last_error()).find(cause) != std::string_view::npos;
}

/// The largest relative error of the last output, on the inputs of a call folder.
double errorOfCall(const CProgram& program, const std::string& folder) {
  NativeHost host;
  std::vector<OwnedTensor> arrays = readNumbered(folder, "input", host);
  std::vector<ptec_tensor> inputs;
  for (const OwnedTensor& array : arrays) {
    inputs.push_back({static_cast<ptec_dtype>(array.dtype), array.sizes.size(), {}, array.data.data()});
    std::ranges::copy(array.sizes, inputs.back().sizes);
  }
  const ptec_method* method = nullptr;
  REQUIRE(ptec_find_method(program.get(), nullptr, &method) == PTEC_OK);
  std::vector<ptec_tensor> outputs(method->output_count);
  ptec_status status = ptec_run(program.get(), nullptr, inputs.data(), inputs.size(), outputs.data(), outputs.size());
  REQUIRE_MESSAGE(status == PTEC_OK, ptec_last_error());
  const auto& [dtype, rank, sizes, data] = outputs.back();
  Tensor output{static_cast<DType>(dtype), std::span(sizes, rank), const_cast<void*>(data)};
  return relativeError(output, readNumbered(folder, "expected", host).back().view());
}

TEST_CASE("C: a model is converted with options, described and run") {
  std::string folder = newTemporaryFolder();
  std::string model = repositoryPath("examples/digits/model.pt2"), path = folder + "/a.pte", data = folder + "/a.ptd";
  const char* external[] = {"--external-weights", data.c_str(), nullptr};
  REQUIRE(ptec_convert(model.c_str(), path.c_str(), external) == PTEC_OK);
  const char* options[] = {"--data", data.c_str(), "--threads=2", nullptr};
  CProgram program = loadInC(path, options);

  const ptec_method* methods = nullptr;
  size_t count = 0;
  REQUIRE(ptec_methods(program.get(), &methods, &count) == PTEC_OK);
  REQUIRE(count == 1);
  CHECK(std::string_view(methods[0].name) == "forward");
  const ptec_port& input = methods[0].inputs[0];
  CHECK(input.dtype == PTEC_FLOAT32);
  CHECK(Dims(std::span(input.min_sizes, input.rank)) == Dims{1, 1, 8, 8});
  CHECK(Dims(std::span(input.max_sizes, input.rank)) == Dims{1, 1, 8, 8});
  CHECK(errorOfCall(program, repositoryPath("examples/digits/call_0")) < 1e-5);

  const char* unknown[] = {"--quantise", "int4", nullptr};
  CHECK(failsWith(ptec_convert(model.c_str(), path.c_str(), unknown), PTEC_ERROR_USAGE, "no option --quantise"));
  CHECK(failsWith(ptec_convert(path.c_str(), data.c_str(), nullptr), PTEC_ERROR_FORMAT, "a.pte"));
  program.reset();
  std::filesystem::remove_all(systemPath(folder));
}

TEST_CASE("C: state lasts until a reset, in a program from memory") {
  ptec_program* loaded = nullptr;
  {
    Blob bytes = openFile(stockFile("state/program.pte"))->readAll();
    REQUIRE(ptec_load_bytes(bytes.data(), bytes.size(), nullptr, &loaded) == PTEC_OK);
  }
  CProgram program(loaded, ptec_unload);
  CHECK(errorOfCall(program, stockFile("state/call_0")) < 1e-6);
  CHECK(errorOfCall(program, stockFile("state/call_1")) < 1e-6);
  CHECK(errorOfCall(program, stockFile("state/call_0")) > 1e-3);
  REQUIRE(ptec_reset(program.get()) == PTEC_OK);
  CHECK(errorOfCall(program, stockFile("state/call_0")) < 1e-6);
}

TEST_CASE("C: generation gives the tokens that C++ gives") {
  std::string path = stockFile("int4_llm/program.pte");
  Session session(openFile(path));
  Generator generator(session);
  std::vector<int64_t> prompt{1, 5, 9};
  generator.start(prompt, {.maxTokens = 4, .ignoresStop = true});

  CProgram program = loadInC(path);
  int64_t token = 0;
  ptec_ending ending = PTEC_NOT_ENDED;
  CHECK(failsWith(ptec_next_token(program.get(), &token, &ending), PTEC_ERROR_USAGE, "ptec_start_generation"));
  const char* options[] = {"--max-tokens", "4", "--ignore-stop", nullptr};
  REQUIRE(ptec_start_generation(program.get(), prompt.data(), prompt.size(), options) == PTEC_OK);
  for (int i = 0; i < 5; ++i) {
    REQUIRE(ptec_next_token(program.get(), &token, &ending) == PTEC_OK);
    CHECK(token == generator.next().value_or(-1));
    CHECK(ending == (i < 4 ? PTEC_NOT_ENDED : PTEC_ENDED_AT_MAX_TOKENS));
  }
  const char* text = nullptr;
  size_t size = 0;
  CHECK(failsWith(ptec_text_file(program.get(), "tokenizer.json", &text, &size), PTEC_ERROR_USAGE, "has no tokenizer"));
}

TEST_CASE("C: a wrong argument is refused by name") {
  CProgram program = loadInC(stockFile("state/program.pte"));
  ptec_program* other = program.get();
  CHECK(failsWith(ptec_load("missing.pte", nullptr, &other), PTEC_ERROR_IO, "cannot read missing.pte"));
  CHECK(other == nullptr);
  CHECK(failsWith(ptec_load(nullptr, nullptr, &other), PTEC_ERROR_USAGE, "`path`"));
  CHECK(failsWith(ptec_reset(nullptr), PTEC_ERROR_USAGE, "`program`"));

  float values[4] = {};
  const ptec_method* method = nullptr;
  REQUIRE(ptec_find_method(program.get(), "forward", &method) == PTEC_OK);
  std::vector<ptec_tensor> outputs(method->output_count);
  int64_t position = 0;
  auto run = [&](const ptec_tensor& first, const char* name = nullptr) {
    ptec_tensor inputs[] = {first, {PTEC_INT64, 1, {1}, &position}};
    return ptec_run(program.get(), name, inputs, 2, outputs.data(), outputs.size());
  };
  CHECK(run({PTEC_FLOAT32, 2, {1, 3}, values}) == PTEC_OK);
  CHECK(failsWith(run({PTEC_FLOAT32, 2, {1, 4}, values}), PTEC_ERROR_INPUT, "[1, 4]"));
  CHECK(failsWith(run({PTEC_INT32, 2, {1, 3}, values}), PTEC_ERROR_INPUT, "int32"));
  CHECK(failsWith(run({99, 2, {1, 3}, values}), PTEC_ERROR_USAGE, "99 is not a ptec_dtype"));
  CHECK(failsWith(run({PTEC_FLOAT32, 17, {1, 3}, values}), PTEC_ERROR_USAGE, "rank"));
  CHECK(failsWith(run({PTEC_FLOAT32, 2, {1, 3}, nullptr}), PTEC_ERROR_USAGE, "`data`"));
  CHECK(run({PTEC_FLOAT32, 2, {1, -3}, values}) != PTEC_OK);
  CHECK(run({PTEC_FLOAT32, 2, {1, 3}, values}, "backward") != PTEC_OK);
  CHECK(failsWith(ptec_run(program.get(), nullptr, nullptr, 0, outputs.data(), 7), PTEC_ERROR_USAGE, "output_count"));
}

}  // namespace
}  // namespace ptec
