// Seeded mutations of archives, pickles and text IR. Each must convert or be refused, and nothing else.
#include "api/convert.h"
#include "native_host.h"
#include "running.h"
#include "testing.h"

extern "C" uint32_t libdeflate_crc32(uint32_t crc, const void* bytes, size_t size);

namespace ptec {
namespace {

using Entries = std::map<std::string, std::string>;

Entries entriesOf(std::string_view path) {
  ZipArchive zip(NativeHost().open(repositoryPath(path)));
  Entries entries;
  for (const auto& [name, entry] : zip.entries()) entries[name] = zip.read(name).text();
  return entries;
}

/// With fresh checksums, so that the damage gets past them.
std::string zipOf(const Entries& entries) {
  std::string file, directory;
  auto bytes = [](uint64_t value, size_t count) { return std::string(reinterpret_cast<const char*>(&value), count); };
  for (const auto& [name, contents] : entries) {
    std::string shared = bytes(20, 8) + bytes(0, 2) + bytes(libdeflate_crc32(0, contents.data(), contents.size()), 4) +
                         bytes(contents.size(), 4) + bytes(contents.size(), 4) + bytes(name.size(), 4);
    directory +=
        format("PK\1\2{}{}{}{}{}{}", bytes(20, 2), shared, bytes(0, 8), bytes(0, 2), bytes(file.size(), 4), name);
    file += format("PK\3\4{}{}{}", shared, name, contents);
  }
  return file + directory + "PK\5\6" + bytes(0, 4) + bytes(entries.size(), 2) + bytes(entries.size(), 2) +
         bytes(directory.size(), 4) + bytes(file.size(), 4) + bytes(0, 2);
}

/// Replaces a word or number with another from the same text, or with an awkward number.
void mutateToken(std::string& text, Dice& dice) {
  constexpr std::string_view kAwkward[] = {
      "0", "1", "2", "-1", "-7", "17", "65536", "2147483648", "9223372036854775807", "-9223372036854775808"};
  constexpr std::string_view kWordCharacters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  auto pick = [&](std::string_view characters) {
    size_t start = text.find_first_of(characters, dice.roll(0, std::ssize(text) - 1));
    if (start == std::string::npos) start = text.find_first_of(characters);
    start = text.find_last_not_of(characters, start) + 1;
    return std::pair(start, text.find_first_not_of(characters, start) - start);
  };
  bool isNumber = dice.roll(0, 2) > 0;
  auto [start, length] = pick(isNumber ? "0123456789" : kWordCharacters);
  auto [otherStart, otherLength] = pick(kWordCharacters);
  text.replace(
      start, length,
      isNumber ? std::string(kAwkward[dice.roll(0, std::size(kAwkward) - 1)]) : text.substr(otherStart, otherLength));
}

struct Discard final : Sink {
  void write(uint64_t, Bytes) override {}
};

/// Whether it converted.
bool convertsOrIsRefused(const std::string& file, Dice& dice) {
  try {
    Model model =
        loadModel(std::array{ModelFile{memorySource("the damaged model", Buffer::copyOf(bytesOf(file)))}}, {{"", 8}});
    ConvertOptions options;
    options.targets = targetsOf(dice.flip() ? "xnnpack" : "portable");
    Discard sink;
    convert(model, sink, options);
    return true;
  } catch (const Error& error) {
    INFO(error.describe());
    CHECK(error.code != Code::Internal);
    return false;
  }
}

/// PTEC_MUTATIONS makes for a longer search.
void checkMutations(FunctionRef<std::string(Dice&)> damaged) {
  int64_t count = 300, converted = 0;
  if (const char* wanted = std::getenv("PTEC_MUTATIONS")) parseNumber(wanted, count);
  for (uint32_t seed = 0; seed < count; ++seed) {
    INFO(format("seed {}", seed));
    Dice dice(seed);
    converted += convertsOrIsRefused(damaged(dice), dice);
  }
  // Otherwise the mutations would be reaching nothing, or only the first check.
  CHECK(converted > 0);
  CHECK(converted < count);
}

TEST_CASE("an archive with a damaged graph converts or is refused") {
  for (std::string_view path :
       {"tests/archives/torch-2.14/model.pt2", "tests/node/unbounded/model.pt2", "examples/digits/model.pt2"}) {
    Entries original = entriesOf(path);
    checkMutations([&](Dice& dice) {
      Entries entries = original;
      for (auto& [name, contents] : entries) {
        if (name.ends_with("models/model.json") ||
            (name.ends_with("weights_config.json") && contents.size() > 100 && dice.roll(0, 3) == 0))
          mutateToken(contents, dice);
      }
      return zipOf(entries);
    });
  }
}

TEST_CASE("an archive with a damaged pickle or directory converts or is refused") {
  Entries original = entriesOf("tests/archives/torch-2.6/model.pt2"), weights;
  ZipArchive inner(memorySource("weights", Buffer::copyOf(bytesOf(original["serialized_state_dict.pt"]))));
  for (const auto& [name, entry] : inner.entries()) weights[name] = inner.read(name).text();
  checkMutations([&](Dice& dice) {
    Entries entries = original, damaged = weights;
    bool hitsPickle = dice.flip();
    for (auto& [name, contents] : damaged) {
      if (hitsPickle && name.ends_with("data.pkl"))
        contents[dice.roll(0, std::ssize(contents) - 1)] = static_cast<char>(dice.roll(0, 255));
    }
    entries["serialized_state_dict.pt"] = zipOf(damaged);
    std::string file = zipOf(entries);
    if (!hitsPickle) file[file.size() - dice.roll(1, 400)] = static_cast<char>(dice.roll(0, 255));
    return file;
  });
}

TEST_CASE("damaged text IR converts or is refused") {
  std::vector<std::string> graphs;
  for (std::string_view file : {"simplify", "fold_affine", "functionalize", "partition", "quantized"}) {
    Blob contents = NativeHost().open(repositoryPath(format("tests/passes/{}.ir", file)))->readAll();
    for (std::string_view text : split(contents.text(), "// run:")) {
      if (!text.starts_with("// case")) graphs.push_back(format("//{}", text.substr(0, text.find("// expect"))));
    }
  }
  checkMutations([&](Dice& dice) {
    std::string text = graphs[dice.roll(0, std::ssize(graphs) - 1)];
    mutateToken(text, dice);
    return text;
  });
}

}  // namespace
}  // namespace ptec
