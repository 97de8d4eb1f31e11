// Loading and running. Each instance of a module holds one program at a time.
#include <malloc.h>

#include "imports.h"
#include "llm/generation/generation_options.h"
#include "ptec/support/npy.h"
#include "requests.h"
#include "session/describe.h"
#include "session/json_parts.h"

namespace ptec {
namespace {

std::optional<Session> loaded;
/// It knows what the cache holds, so whatever else changes the state discards it.
std::optional<Generator> generator;
int generationsStarted = 0;

Session& session() {
  if (!loaded) fail(Code::Usage, "no program is loaded");
  return *loaded;
}

void load(Json arguments, JsonWriter& reply) {
  generator.reset();
  LoadOptions options;
  readOptions(arguments, optionsOf(options));
  loaded.emplace(sourceFrom(arguments["program"]), options);
  reply.raw(methodsAsJson(session()));
}

void run(Json arguments, JsonWriter& reply) {
  generator.reset();
  RunRequest request;
  readOptions(arguments, optionsOf(request));
  std::string method = methodToRun(session(), request.method);
  const MethodMetadata& signature = session().signature(method);
  std::vector<OwnedTensor> inputs = inputsFrom(arguments["inputs"], signature.inputs);
  std::span<const Tensor> outputs = session().runOwned(method, inputs);
  reply.objects(outputs, [&](const Tensor& output) {
    reply.field("name", signature.outputs[&output - outputs.data()].name);
    giveTensor(reply, output);
  });
}

void bench(Json arguments, JsonWriter& reply) {
  generator.reset();
  BenchRequest request{.timing = {.profiles = true}};
  readOptions(arguments, optionsOf(request));
  std::string method = methodToRun(session(), request.method);
  std::vector<OwnedTensor> inputs = inputsFrom(arguments["inputs"], session().signature(method).inputs);
  Timing timing = timeCalls(session(), method, inputs, js::seconds, request.timing);
  session().resetState();
  reply.object([&] {
    reply.field("median_ms", 1000 * timing.median());
    reply.field("min_ms", 1000 * timing.times.front());
    reply.field("runs", timing.times.size());
    reply.key("profile").objects(timing.profile, [&](const Profile::Entry& entry) {
      reply.field("instruction", entry.instruction);
      reply.field("name", entry.name);
      reply.key("shape").array(entry.sizes);
      reply.field("ms", 1000 * entry.seconds);
      writeLocation(reply, entry.where);
    });
  });
}

void startGeneration(Json arguments, JsonWriter& reply) {
  GenerateOptions options;
  readOptions(arguments, optionsOf(options));
  std::vector<Token> prompt;
  for (Json id : arguments["ids"].items()) prompt.push_back(id.integer());
  if (!generator) generator.emplace(session());
  generator->start(std::move(prompt), std::move(options));
  ++generationsStarted;
  reply.object([&] {
    reply.field("generation", generationsStarted);
    reply.field("reused_tokens", generator->reusedTokens());
  });
}

/// One call of the model, so that the caller can stop after each.
void stepGeneration(Json arguments, JsonWriter& reply) {
  if (!generator || arguments["generation"].integer() != generationsStarted)
    fail(Code::Usage, "the program has been used for something else since this generation began; start it again");
  std::optional<Token> token = generator->readPrompt() ? std::nullopt : generator->next();
  reply.object([&] {
    if (token) reply.field("id", *token);
    if (std::optional<Ending> ending = generator->ending()) reply.field("ending", toString(*ending));
  });
}

void textFiles(Json, JsonWriter& reply) {
  reply.array(session().textFiles(), [&](const auto& file) {
    js::give(file.second.data(), file.second.size());
    reply.value(file.first);
  });
}

void reset(Json, JsonWriter& reply) {
  generator.reset();
  session().resetState();
  reply.raw("null");
}

void unload(Json, JsonWriter& reply) {
  generator.reset();
  loaded.reset();
  reply.raw("null");
}

void heap(Json, JsonWriter& reply) { reply.value(static_cast<size_t>(mallinfo().uordblks)); }

void inspect(Json arguments, JsonWriter& reply) { reply.raw(describeProgramAsJson(sourceFrom(arguments["source"]))); }

void npy(Json arguments, JsonWriter& reply) {
  OwnedTensor tensor = readNpy(*sourceFrom(arguments["source"]));
  reply.object([&] { giveTensor(reply, tensor.view()); });
}

constexpr Request kRequests[] = {{"load", load},
                                 {"run", run},
                                 {"bench", bench},
                                 {"reset", reset},
                                 {"heap", heap},
                                 {"inspect", inspect},
                                 {"read-npy", npy},
                                 {"unload", unload},
                                 {"start-generation", startGeneration},
                                 {"step-generation", stepGeneration},
                                 {"text-files", textFiles}};

}  // namespace

std::span<const Request> runtimeRequests() { return kRequests; }

}  // namespace ptec
