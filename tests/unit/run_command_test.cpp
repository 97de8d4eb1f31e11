// `ptec run`, `bench` and `inspect`, and the native files under them.
#include "cli/command_line.h"
#include "native_host.h"
#include "program_builder.h"
#include "ptec/support/npy.h"
#include "support/json.h"
#include "system.h"
#include "testing.h"

namespace ptec {
namespace {

using doctest::Contains;

/// Works in a temporary folder, and keeps what is printed.
class Sandbox final : public NativeHost {
 public:
  ~Sandbox() override { std::filesystem::remove_all(systemPath(folder_)); }

  std::string path(std::string_view name) const { return ptec::format("{}/{}", folder_, name); }

  std::string save(std::string_view name, const Tensor& tensor) {
    std::unique_ptr<OutputFile> file = create(path(name));
    writeNpy(tensor, *file);
    file->commit();
    return path(name);
  }

  int run(const std::vector<std::string>& words) {
    output = errors = "";
    return runCommandLine(words, *this);
  }

  void writeOutput(std::string_view text) override { output += std::string(text).c_str(); }
  void writeError(std::string_view text) override { errors += std::string(text).c_str(); }

  doctest::String output, errors;

 private:
  std::string folder_ = newTemporaryFolder();
};

std::string fixture(std::string_view path) {
  return repositoryPath(ptec::format("tests/fixtures/executorch/{}", path));
}

TEST_CASE("run carries state from call to call, and writes each call's outputs") {
  Sandbox box;
  REQUIRE(box.run({"run", fixture("state/program.pte"), "--call", fixture("state/call_0"),
                   "--call=" + fixture("state/call_1"), "--output-dir", box.path("a/b")}) == 0);
  CHECK(box.output == Contains("Call 1\noutput_0: float32[3] = ["));
  OwnedTensor written = readNpy(*box.open(box.path("a/b/call_1/output_0.npy")));
  CHECK(relativeError(written.view(), readNpy(*box.open(fixture("state/call_1/expected_0.npy"))).view()) < 1e-6);
}

TEST_CASE("run calls several methods in order, and feeds one's outputs to another") {
  Sandbox box;
  std::unique_ptr<OutputFile> model = box.create(box.path("encode.ir"));
  model->write(0, bytesOf("graph(%x: f32[2]) { %y = aten::neg(%x); return %x as \"same\", %y as \"code\" }"));
  model->commit();
  model = box.create(box.path("decode.ir"));
  model->write(0, bytesOf("graph(%code: f32[2], %y: f32[2]) { %z = aten::add.Tensor(%code, %y); return %z as \"z\" }"));
  model->commit();
  std::string program = box.path("both.pte");
  REQUIRE(box.run({"convert", "encode=" + box.path("encode.ir"), "decode=" + box.path("decode.ir"), "-o", program}) ==
          0);
  std::array<float, 2> first{1, 2}, second{10, 20};
  box.makeFolder(box.path("a=b"));
  box.makeFolder(box.path("c"));
  box.save("a=b/input_0.npy", {DType::F32, {2}, first.data()});
  box.save("c/input_1.npy", {DType::F32, {2}, second.data()});
  std::string encode = "--call=encode=" + box.path("a=b");
  std::string decode = "--call=decode=" + box.path("c");

  // The last call has no files, so it also takes the output of the one before it.
  REQUIRE(box.run({"run", program, encode, decode, "--call=decode=", "--feed=code=encode:code", "--feed=y=decode"}) ==
          0);
  CHECK(box.output == Contains("Call 1: decode\nz: float32[2] = [9, 18]\nCall 2: decode\nz: float32[2] = [8, 16]"));
  CHECK(box.run({"run", program, "--method", "encode", "--call", box.path("a=b")}) == 0);

  auto fails = [&](const std::string& call, const char* feed, const char* message) {
    CHECK(box.run({"run", program, call, "--feed", feed}) == 1);
    CHECK(box.errors == Contains(message));
  };
  fails(decode, "code=encode:1", "fed by encode, which has not been called yet");
  fails(encode, "code=encode:2", "which has only: same, code");
  fails(encode, "memory=encode", "no method has such an input");
  fails("--call=recode=", "code=encode", "no method \"recode\"");
}

TEST_CASE("run writes nothing if any call fails") {
  Sandbox box;
  CHECK(box.run({"run", fixture("state/program.pte"), "--call", fixture("state/call_0"), "--call",
                 fixture("float16/call_0"), "--output-dir", box.path("out")}) == 1);
  CHECK(box.errors == Contains("takes 2 inputs"));
  CHECK(box.errors == Contains("float16/call_0"));
  CHECK(box.list(box.path("")).empty());
}

TEST_CASE("run converts float64 with a note, and takes weights from --data") {
  Sandbox box;
  std::array<double, 8> values{};
  std::string input = box.save("x.npy", {DType::F64, {2, 4}, values.data()});
  CHECK(box.run({"run", fixture("external_weights/program.pte"), "--input", input, "--data",
                 fixture("external_weights/weights.ptd")}) == 0);
  CHECK(box.errors == "note: the input input_0 was converted from float64 to float32\n");
}

TEST_CASE("wrong usage exits with 2, and a refusal with 1") {
  Sandbox box;
  std::string program = fixture("state/program.pte");
  auto fails = [&](const std::vector<std::string>& words, int status, const char* message) {
    CHECK(box.run(words) == status);
    CHECK(box.errors == Contains(message));
  };
  fails({}, 2, "Usage: ptec COMMAND");
  fails({"walk"}, 2, "\"walk\" is not a command");
  fails({"run"}, 2, "PROGRAM is missing");
  fails({"run", program, "x.npy"}, 2, "one word too many");
  fails({"run", program, "--fast"}, 2, "no option --fast");
  fails({"run", program, "--threads"}, 2, "needs a value");
  fails({"run", program, "--threads", "0"}, 2, "from 1 to 256");
  fails({"run", program}, 1, "--input FILE.npy");
  fails({"run", program, "--method", "\x1b[2J"}, 1, "no method \"?[2J\"");
  fails({"run", box.path("absent.pte")}, 1, "No such file");
  fails({"run", box.path("")}, 1, "is a folder");
  CHECK(box.run({"run", "--help"}) == 0);
  CHECK(box.output == Contains("--input FILE..."));
}

TEST_CASE("bench and inspect report in JSON") {
  Sandbox box;
  REQUIRE(box.run({"bench", fixture("int8_dynamic/program.pte"), "--runs", "4", "--profile", "--json"}) == 0);
  JsonDocument bench(box.output.c_str(), "bench");
  CHECK(bench.root()["runs"].integer() == 4);
  CHECK(bench.root()["median_ms"].number() >= bench.root()["min_ms"].number());
  CHECK(bench.root()["profile"].items().at(1)["name"].string() == "FullyConnected");

  REQUIRE(box.run({"inspect", fixture("varying_sizes/program.pte"), "--json"}) == 0);
  JsonDocument inspect(box.output.c_str(), "inspect");
  CHECK(inspect.root()["delegates"].items().at(0).string() == "XnnpackBackend");
  CHECK(inspect.root()["methods"].items().at(0)["inputs"].items().at(0)["shape"].items().at(0)["max"].integer() == 16);
}

TEST_CASE("a file is replaced whole, or not at all") {
  Sandbox box;
  auto write = [&](std::string_view text, bool commits) {
    std::unique_ptr<OutputFile> file = box.create(box.path("file"));
    file->write(0, bytesOf(text));
    if (commits) file->commit();
  };
  write("old", true);
  write("abandoned", false);
  CHECK(box.open(box.path("file"))->readAll().text() == "old");
  write("new", true);
  CHECK(box.open(box.path("file"))->readAll().text() == "new");
  CHECK(box.list(box.path("")).size() == 1);
  CHECK(errorOf([&] { box.create(box.path("absent/file")); }) == Contains("cannot write"));
}

TEST_CASE("a mapped file that ends on a page can be read past its end") {
  Sandbox box;
  std::unique_ptr<OutputFile> file = box.create(box.path("file"));
  file->write((1 << 20) - 1, bytesOf("x"));
  file->commit();
  Blob all = box.open(box.path("file"))->read(3, (1 << 20) - 3);
  CHECK(all.text().back() == 'x');
  CHECK(all.data()[all.size() + kReadSlack - 1] == 0);
}

}  // namespace
}  // namespace ptec
