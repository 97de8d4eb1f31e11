// The fuzz targets, on seeded damage to sound files and on all that fuzzing has found.
#include <filesystem>
#include <set>

#include "../fuzz/targets.h"
#include "case_model.h"
#include "native_host.h"
#include "ptec/compiler/ir/text.h"
#include "random_network.h"
#include "running.h"
#include "runtime/program_file.h"
#include "testing.h"

namespace ptec {
namespace {

using Files = std::vector<std::string>;

/// The contents of the files at any depth in a folder of the repository, in the order of their paths.
Files filesIn(std::string_view folder, std::string_view ending) {
  Files paths, contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(repositoryPath(folder))) {
    if (entry.is_regular_file() && entry.path().string().ends_with(ending))
      paths.push_back(entry.path().generic_string());
  }
  std::ranges::sort(paths);
  for (const std::string& path : paths) contents.emplace_back(NativeHost().open(path)->readAll().text());
  return contents;
}

/// One call of each operator, in turn with fixed and varying sizes.
void forEachOperator(FunctionRef<void(Model&)> use) {
  std::set<const Op*> seen;
  for (const OperatorCase& each : operatorCases()) {
    if (!seen.insert(each.op).second) continue;
    errorOf([&] {
      CaseModel call(each, seen.size() % 3 == 0);
      use(call.model);
    });
  }
}

Files graphs() {
  Files files;
  for (const std::string& cases : filesIn("tests/passes", ".ir")) {
    for (std::string_view text : split(cases, "// run:")) {
      if (!text.starts_with("// case")) files.push_back(format("//{}", text.substr(0, text.find("// expect"))));
    }
  }
  forEachOperator([&](Model& model) { files.push_back(print(model)); });
  return files;
}

Files programs() {
  Files files = filesIn("tests/fixtures", ".pte");
  auto add = [&](const Method& method, std::string_view backend) {
    ConvertOptions options;
    options.useBackend(backend);
    files.emplace_back(programOf(method, options)->readAll().text());
  };
  for (uint32_t seed = 0; seed < 40; ++seed) add(randomNetwork(seed), "xnnpack");
  forEachOperator([&](Model& model) {
    if (model[0].graph->nodes.size() == 1) add(model[0], "portable");
  });
  return files;
}

Files archiveGraphs() {
  Files files;
  for (std::string_view folder : {"tests/archives", "tests/node/unbounded", "examples/digits"}) {
    for (const std::string& archive : filesIn(folder, ".pt2")) {
      fuzz::Entries entries = fuzz::unzipped(archive);
      errorOf([&] {
        files.push_back(
            join(fuzz::kJsonEntries, fuzz::kJoint, [&](auto end) { return fuzz::entryEnding(entries, end); }));
      });
    }
  }
  return files;
}

Files blobs() {
  Files files;
  for (std::string_view backend : {"nnapi", "cuda"}) {
    ConvertOptions options;
    options.useBackend(backend);
    for (uint32_t seed = 0; seed < 10; ++seed) {
      ProgramFile program(programOf(randomNetwork(seed), options));
      for (const DelegatePlan& delegate : program.methods[0].delegates) {
        if (!delegate.id.starts_with("Xnnpack")) files.emplace_back(delegate.blob.read().text());
      }
    }
  }
  return files;
}

Files checkpoints() {
  std::vector<std::string> tensors;
  size_t end = 0;
  auto add = [&](std::string_view name, const Dims& sizes) {
    size_t start = std::exchange(end, end + byteCount(DType::F32, sizes));
    tensors.push_back(format(R"("model.{}.weight": {{"dtype": "F32", "shape": {}, "data_offsets": [{}, {}]}})", name,
                             sizes, start, end));
  };
  for (const char* name : {"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"}) add(name, {4});
  add("embed_tokens", {4, 4});
  for (const char* name : {"q", "k", "v", "o"}) add(format("layers.0.self_attn.{}_proj", name), {4, 4});
  for (const char* name : {"gate", "up", "down"}) add(format("layers.0.mlp.{}_proj", name), {4, 4});
  REQUIRE(end == fuzz::kCheckpointBytes);

  Files files;
  for (const char* family : {R"("llama", "rope_scaling": {"rope_type": "linear", "factor": 2})",
                             R"("mistral", "sliding_window": 3, "head_dim": 2, "rope_theta": 10)"}) {
    files.push_back(format(R"({{"model_type": {}, "vocab_size": 4, "hidden_size": 4, "intermediate_size": 4,
      "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2, "tie_word_embeddings": true,
      "eos_token_id": [3]}}{}{{{}}})",
                           family, fuzz::kJoint, join(tensors)));
  }
  return files;
}

Files soundFilesFor(std::string_view target) {
  if (target == "zip") return filesIn("tests/archives", ".pt2");
  if (target == "npy") return filesIn("tests/fixtures/released", "input_0.npy");
  if (target == "pt2") return archiveGraphs();
  if (target == "ir") return graphs();
  if (target == "pte") return programs();
  if (target == "blob") return blobs();
  if (target == "checkpoint") return checkpoints();
  if (target == "ptd") return filesIn("tests/fixtures", ".ptd");
  fuzz::Entries weights =
      fuzz::unzipped(fuzz::unzipped(fuzz::repositoryFile(fuzz::kOldArchive))["serialized_state_dict.pt"]);
  return {fuzz::entryEnding(weights, "data.pkl")};
}

void saveSeeds(const std::string& folder, const Files& files) {
  NativeHost host;
  host.makeFolder(folder);
  for (size_t i = 0; i < files.size(); ++i) {
    std::unique_ptr<OutputFile> file = host.create(format("{}/seed-{}", folder, i));
    file->write(0, bytesOf(files[i]));
    file->commit();
  }
}

// PTEC_SEEDS names a folder that gets the sound files, for libFuzzer to start from.
TEST_CASE("a damaged file of any kind is used or refused") {
  constexpr int kMutations = 1000;
  for (const fuzz::Target& target : fuzz::targets()) {
    Files files = soundFilesFor(target.name);
    if (const char* folder = std::getenv("PTEC_SEEDS")) saveSeeds(format("{}/{}", folder, target.name), files);
    int accepted = 0;
    for (uint32_t seed = 0; seed < kMutations; ++seed) {
      INFO(format("{} with seed {}", target.name, seed));
      std::mt19937 random(seed);
      std::string file = files[random() % files.size()];
      target.mutate(file, random);
      CHECK_NOTHROW(accepted += target.accepts(file));
    }
    // Otherwise the damage would be reaching nothing, or only the first check.
    CHECK_MESSAGE((accepted > 0 && accepted < kMutations), target.name);
  }
}

TEST_CASE("what fuzzing has found is used or refused") {
  int count = 0;
  for (const fuzz::Target& target : fuzz::targets()) {
    for (const std::string& file : filesIn("tests/fuzz/findings", format(".{}", target.name))) {
      CHECK_NOTHROW(target.accepts(file));
      ++count;
    }
  }
  CHECK(count == NativeHost().list(repositoryPath("tests/fuzz/findings")).size());
}

}  // namespace
}  // namespace ptec
