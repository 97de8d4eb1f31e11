#include "service/verify/verify_checkpoint.h"

#include "ptec/llm/generator.h"

namespace ptec {
namespace {

/// Arbitrary tokens would be nonsense, on which rounding costs a model far more than it does on text.
std::vector<Token> ownText(Generator& generator) {
  constexpr int64_t kLength = 32;
  std::span<const Token> stops = generator.model().stopTokens();
  generator.start({stops.empty() ? 0 : stops[0]},
                  {.maxTokens = kLength - 1, .sampling = {.temperature = 1, .topK = 40}, .ignoresStop = true});
  while (generator.next()) continue;
  return {generator.tokens().begin(), generator.tokens().end()};
}

std::vector<VerifyCall> promptAndLastToken(std::vector<Token> text) {
  auto callOf = [&](int64_t start, int64_t count, const char* source) {
    return VerifyCall{.inputs = {OwnedTensor::copyOf({DType::I64, {1, count}, &text[start]}),
                                 OwnedTensor::copyOf({DType::I64, {1}, &start})},
                      .source = source};
  };
  int64_t last = std::ssize(text) - 1;
  return {callOf(0, last, "a text that the program wrote"), callOf(last, 1, "one more token")};
}

}  // namespace

Verification verifyCheckpoint(const Folder& checkpoint, const VerifyRequest& request) {
  auto [session, program] = request.loadProgram();
  Generator generator(session);
  // The reference attends with plain operators, and so checks the program's kernel too.
  Method method =
      traceCheckpoint(checkpoint, {.maxContext = generator.model().maxContext(), .usesLlmKernels = false}).method;
  std::vector<VerifyCall> calls =
      request.readCalls ? request.readCalls(session.signature(method.name)) : promptAndLastToken(ownText(generator));
  VerifyOptions options = request.options;
  options.isLanguageModel = true;
  return verify(method, program, session, calls, options);
}

}  // namespace ptec
