// Programs that ExecuTorch's exporter wrote: see tests/conformance/executorch_fixtures.py and export_llm_files.py.
#include <atomic>

#include "cli/calls.h"
#include "native_host.h"
#include "program_builder.h"
#include "testing.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer) && \
    !__has_feature(thread_sanitizer)
#define PTEC_COUNTS_ALLOCATIONS
namespace {
std::atomic<int64_t> allocations;
}

// These stand in for the C library's, so they see what XNNPACK allocates as well as every `new`.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* memory, size_t size) noexcept { return ++allocations, __libc_realloc(memory, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return ++allocations, __libc_memalign(alignment, size); }
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory ? 0 : ENOMEM;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif

namespace ptec {
namespace {

struct Fixture {
  explicit Fixture(const std::string& name) : name(name) {
    NativeHost host;
    std::string folder = repositoryPath("tests/fixtures/executorch/" + name);
    program = host.open(folder + "/program.pte");
    if (host.entryAt(folder + "/weights.ptd") == Host::Entry::File) data.push_back(host.open(folder + "/weights.ptd"));
    for (std::string call; host.entryAt(call = format("{}/call_{}", folder, inputs.size())) == Host::Entry::Folder;) {
      inputs.push_back(readNumbered(call, "input", host));
      expected.push_back(readNumbered(call, "expected", host));
    }
  }

  /// Quantized programs may round a value the other way.
  double tolerance() const {
    if (name.starts_with("int") || name.starts_with("bfloat16")) return 2e-2;
    return name == "float16" ? 5e-3 : 1e-5;
  }

  std::string name;
  SourcePtr program;
  std::vector<SourcePtr> data;
  std::vector<std::vector<OwnedTensor>> inputs, expected;
};

std::vector<Fixture> allFixtures() {
  std::vector<std::string> names = NativeHost().list(repositoryPath("tests/fixtures/executorch"));
  std::ranges::sort(names);
  REQUIRE(names.size() >= 12);
  return {names.begin(), names.end()};
}

TEST_CASE("ExecuTorch's files give PyTorch's answers, again after a reset") {
  for (const Fixture& fixture : allFixtures()) {
    CAPTURE(fixture.name);
    Session session(fixture.program, {.threads = 2, .data = fixture.data});
    for (int round = 0; round < 2; ++round, session.resetState()) {
      for (size_t k = 0; k < fixture.inputs.size(); ++k) {
        const std::vector<OwnedTensor>& expected = fixture.expected[k];
        // The exporter returns mutated inputs ahead of the results.
        std::span<const Tensor> outputs = session.run("forward", viewsOf(fixture.inputs[k]));
        REQUIRE(outputs.size() == expected.size() + (fixture.name == "mutated_input" ? 1 : 0));
        for (size_t i = 0; i < expected.size(); ++i) {
          CAPTURE(i);
          CHECK(relativeError(outputs.last(expected.size())[i], expected[i].view()) <= fixture.tolerance());
        }
      }
    }
  }
}

TEST_CASE("a constant method gives each string as its bytes") {
  Session session(Fixture("constant_methods").program);
  auto stringsOf = [&](std::string_view method) {
    std::vector<std::string> strings;
    for (const Tensor& output : session.run(method, {})) {
      CHECK(output.dtype == DType::U8);
      strings.emplace_back(textOf(output.bytes()));
    }
    return strings;
  };
  CHECK(stringsOf("get_name") == std::vector<std::string>{"naïve"});
  CHECK(stringsOf("get_labels") == std::vector<std::string>{"cat", ""});
  CHECK(*session.run("get_size", {})[0].as<int64_t>() == 7);
}

TEST_CASE("external weights must be given") {
  CHECK(errorOf([] { Session{Fixture("external_weights").program}; }) == doctest::Contains("--data FILE"));
}

#ifdef PTEC_COUNTS_ALLOCATIONS
TEST_CASE("a call at a steady shape allocates nothing") {
  for (const Fixture& fixture : allFixtures()) {
    if (fixture.name == "control_flow") continue;        // Its loop changes an argument at each turn.
    if (fixture.name == "fourier") continue;             // pocketfft allocates its own work space.
    if (fixture.name.starts_with("int4_llm")) continue;  // Its attention is laid out anew, as it grows with each call.
    CAPTURE(fixture.name);
    int64_t atStart = allocations;
    Session session(fixture.program, {.threads = 2, .data = fixture.data});
    std::vector<Tensor> inputs = viewsOf(fixture.inputs[0]);
    session.run("forward", inputs);
    int64_t whenWarm = allocations;
    session.run("forward", inputs);
    int64_t atEnd = allocations;
    CHECK(whenWarm > atStart);
    CHECK(atEnd == whenWarm);
  }
}
#endif

}  // namespace
}  // namespace ptec
