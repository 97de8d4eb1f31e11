#include "targets.h"

#include "backends/aot/delegate/payload.h"
#include "backends/nnapi/delegate/envelope.h"
#include "compiler/import/file_kind.h"
#include "compiler/import/tensor_store.h"
#include "ptec/llm/checkpoint.h"
#include "ptec/llm/generator.h"
#include "ptec/support/limits.h"
#include "ptec/support/npy.h"
#include "runtime/kernel_plan/kernel_plan.h"
#include "runtime/program_file.h"
#include "service/package.h"
#include "session/describe.h"

namespace ptec::fuzz {
namespace {

/// Small, so that what is merely large is refused instead of slow.
constexpr Limits kLimits{.nodes = 5000, .inflation = 1, .allocation = 4};
constexpr uint64_t kProgramMemory = 4 << 20;

bool succeeds(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code == Code::Internal) throw;
    return false;
  }
}

void loadAndRun(const SourcePtr& program, std::vector<SourcePtr> data = {}) {
  describeProgramAsJson(program);
  Session session(program, {.data = std::move(data), .memoryLimit = kProgramMemory, .loops = {.maxTurns = 20}});
  for (const std::string& method : session.methodNames()) {
    std::vector<OwnedTensor> inputs = largestZeroInputs(session.signature(method));
    // The second call follows one that may have failed, with values that are bad as indices and as divisors.
    succeeds([&] { session.run(method, viewsOf(inputs)); });
    for (OwnedTensor& input : inputs) {
      constexpr double kValues[] = {1, 0, 2, -1, 1, 100};
      Tensor tensor = input.view();
      for (int64_t i = 0; i < tensor.numel(); ++i) {
        convertElements(DType::F64, &kValues[i % std::ssize(kValues)], 1, tensor.dtype,
                        tensor.as<uint8_t>() + i * elementSize(tensor.dtype), 1);
      }
    }
    session.run(method, viewsOf(inputs));
  }
}

/// It is refused only if every backend refuses it.
void convertAndRun(std::string_view file) {
  auto load = [&] { return loadModel(std::array{ModelFile{sourceOf(file)}}, {{"", 8}}); };
  load();
  auto worksOn = [&](std::string_view backend) {
    return succeeds([&] {
      Model model = load();
      ConvertOptions options;
      options.useBackend(backend);
      MemorySink program;
      convert(model, program, options);
      if (backend == "xnnpack" || backend == "portable") loadAndRun(sourceOf(textOf(program.bytes())));
    });
  };
  require(std::ranges::count_if(backendNames(), worksOn) > 0, Code::Unsupported, "no backend takes it");
}

void useZip(std::string_view input) {
  SourcePtr file = sourceOf(input);
  identify(file);
  if (SourcePtr library = libraryIn(file)) aot::Payload::of(library);
  unzipped(input);
}

void useNpy(std::string_view input) {
  MemorySink copy;
  writeNpy(readNpy(*sourceOf(input)).view(), copy);
}

void usePickle(std::string_view input) {
  static const Entries kWeights = unzipped(unzipped(repositoryFile(kOldArchive))["serialized_state_dict.pt"]);
  Entries entries = kWeights;
  entryEnding(entries, "data.pkl") = input;
  for (const ArchivedTensor& each : readTorchFile(sourceOf(zipped(entries)))) each.tensor->load();
}

void usePt2(std::string_view input) {
  static const Entries kEntries = unzipped(repositoryFile(kArchive));
  Entries entries = kEntries;
  std::vector<std::string_view> parts = split(input, kJoint);
  for (size_t i = 0; i < std::min(parts.size(), std::size(kJsonEntries)); ++i)
    entryEnding(entries, kJsonEntries[i]) = parts[i];
  convertAndRun(zipped(entries));
}

void useCheckpoint(std::string_view input) {
  std::vector<std::string_view> parts = split(input, kJoint);
  std::vector<uint8_t> weights;
  appendScalar<uint64_t>(weights, parts.back().size());
  weights.insert(weights.end(), parts.back().begin(), parts.back().end());
  weights.resize(weights.size() + kCheckpointBytes);
  Folder folder{"checkpoint", {"config.json", "model.safetensors"}, [&](const std::string& file) {
                  return sourceOf(file == "config.json" ? parts[0] : textOf(weights));
                }};
  TracedCheckpoint traced = traceCheckpoint(folder, {.maxContext = 200});
  ConvertOptions options;
  prepareForGeneration(traced.method, traced.cache, folder, options);
  Model model;
  model.push_back(std::move(traced.method));
  MemorySink program;
  convert(model, program, options);

  Session session(sourceOf(textOf(program.bytes())), {.memoryLimit = kProgramMemory});
  Generator generator(session);
  generator.start({0, 0}, {.maxTokens = 2});
  while (generator.next()) continue;
}

void usePte(std::string_view input) {
  succeeds([&] { ProgramFile(sourceOf(input)).finishChecks(); });
  loadAndRun(sourceOf(withoutChecksums(input)));
}

void usePtd(std::string_view input) {
  static const SourcePtr kProgram = sourceOf(repositoryFile(format("{}/program.pte", kExternalWeights)));
  loadAndRun(kProgram, {sourceOf(withoutChecksums(input))});
}

/// These are mostly JSON, whose length cannot change inside a .pte. XNNPACK's blob is left to that target.
void useBlob(std::string_view input) {
  if (input.starts_with("PNNA")) {
    nnapi::Envelope envelope(bytesOf(input));
    nnapi::SerializedModel model(envelope.words);
  } else {
    codegen::KernelPlan::parse(bytesOf(input)).source();
  }
}

/// Keeps the length of the description true, which both kinds of header have at the same place.
void mutateBlob(std::string& input, std::mt19937& random) {
  constexpr size_t kLengthAt = offsetof(nnapi::BlobHeader, descriptionBytes);
  size_t before = input.size();
  mutateToken(input, random);
  if (input.size() < sizeof(nnapi::BlobHeader)) return;
  auto length = static_cast<uint32_t>(readScalar<uint32_t>(bytesOf(input), kLengthAt) + input.size() - before);
  std::memcpy(&input[kLengthAt], &length, sizeof(length));
}

constexpr Target kTargets[] = {
    {"zip", useZip, mutateFields}, {"npy", useNpy, mutateToken},       {"pickle", usePickle, mutateFields},
    {"pt2", usePt2, mutateToken},  {"ir", convertAndRun, mutateToken}, {"pte", usePte, mutateFields},
    {"ptd", usePtd, mutateFields}, {"blob", useBlob, mutateBlob},      {"checkpoint", useCheckpoint, mutateToken},
};

}  // namespace

bool Target::accepts(std::string_view input) const {
  ScopedLimits scope(kLimits);
  return succeeds([&] { use(input); });
}

std::span<const Target> targets() { return kTargets; }

}  // namespace ptec::fuzz
