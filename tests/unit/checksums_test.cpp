// No damage to a .pte or .ptd goes unnoticed.
#include "../fuzz/damage.h"
#include "ptec/compiler/decompose/all_ops.h"
#include "random_network.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

struct StoredFiles {
  StoredFiles(const Method& method, std::string_view backend, bool hasDataFile) {
    MemorySink weights;
    ConvertOptions options;
    options.useBackend(backend);
    if (hasDataFile) options.externalWeights = &weights;
    program = programOf(method, options)->readAll().text();
    data = textOf(weights.bytes());
  }

  bool isRefused() const {
    LoadOptions options{.threads = 1};
    if (!data.empty()) options.data = {fuzz::sourceOf(data)};
    try {
      Session session(fuzz::sourceOf(program), options);
      return false;
    } catch (const Error& error) {
      return error.code == Code::Format;
    }
  }

  std::string program, data;
};

/// A linear layer whose bias is all zeros, like the padding around it.
Method linearLayer(int64_t size) {
  Method method;
  method.graph = std::make_unique<Graph>(allOps());
  Builder b(*method.graph);
  Val x = b[method.graph->addInput({DType::F32, {1, size}})];
  Val weight = b.constant(Constant::of(Dice(0).tensor(DType::F32, {size, size})));
  Val bias = b.constant(std::vector<double>(size), DType::F32);
  method.graph->outputs.push_back(x.op("linear", weight, bias).value());
  method.inputs.push_back({"x"});
  method.outputs.emplace_back();
  return method;
}

/// `file` is one of `files`.
void checkFlip(const StoredFiles& files, std::string& file, int64_t bit) {
  auto flip = [&] { file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << bit % 8)); };
  flip();
  if (!files.isRefused()) FAIL_CHECK(format("bit {} of byte {} of {} can change", bit % 8, bit / 8, file.size()));
  flip();
}

TEST_CASE("a flipped bit in any byte of a program or its weights is refused") {
  Dice dice(0);
  StoredFiles files(linearLayer(17), "xnnpack", /*hasDataFile=*/true);
  REQUIRE(!files.isRefused());
  for (std::string* file : {&files.program, &files.data}) {
    for (int64_t byte = 0; byte < std::ssize(*file); ++byte) checkFlip(files, *file, 8 * byte + dice.roll(0, 7));
    // The checksums have none of their own.
    for (int64_t bit = 1; bit <= 8 * int64_t{160}; ++bit) checkFlip(files, *file, 8 * std::ssize(*file) - bit);
  }
}

TEST_CASE("a flipped bit in a random network is refused") {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    INFO(format("seed {}", seed));
    Dice dice(seed);
    // The first has a weight of several checksummed parts.
    StoredFiles files(seed == 0 ? linearLayer(800) : randomNetwork(seed), seed % 2 == 0 ? "xnnpack" : "portable",
                      dice.flip());
    REQUIRE(!files.isRefused());
    for (int turn = 0; turn < 40; ++turn) {
      std::string& file = files.data.empty() || dice.flip() ? files.program : files.data;
      checkFlip(files, file, dice.roll(0, 8 * std::ssize(file) - 1));
    }
  }
}

TEST_CASE("a file that has lost its end is refused") {
  StoredFiles files(linearLayer(17), "xnnpack", /*hasDataFile=*/true);
  for (std::string* file : {&files.program, &files.data}) {
    const std::string whole = *file;
    for (size_t size = 1; size < whole.size(); size += 7) {
      *file = whole.substr(0, whole.size() - size);
      CHECK(files.isRefused());
    }
    *file = whole;
  }
}

TEST_CASE("a changed weight is named as damage, and reaches the runtime only in the fuzzers") {
  std::string program = StoredFiles(linearLayer(64), "xnnpack", /*hasDataFile=*/false).program;
  program[program.size() / 2] ^= 1;
  CHECK(errorOf([&] { Session{fuzz::sourceOf(program)}; }) == doctest::Contains("does not match its checksums"));
  CHECK_NOTHROW(Session{fuzz::sourceOf(fuzz::withoutChecksums(program))});
}

}  // namespace
}  // namespace ptec
