#include "service/verify/verify_checkpoint.h"

#include "ptec/llm/language_model.h"

namespace ptec {
namespace {

std::vector<VerifyCall> promptAndTokens(const LanguageModel& model) {
  constexpr int64_t kPromptLength = 8, kPrime = 7919;
  std::vector<VerifyCall> calls;
  int64_t start = 0;
  for (int64_t count : {std::min(kPromptLength, model.maxContext() - 1), int64_t{1}, int64_t{1}}) {
    if (start + count > model.maxContext()) break;
    std::vector<Token> tokens;
    for (int64_t i = 0; i < count; ++i) tokens.push_back((start + i + 1) * kPrime % model.vocabularySize());
    calls.push_back({.inputs = {OwnedTensor::copyOf({DType::I64, {1, count}, tokens.data()}),
                                OwnedTensor::copyOf({DType::I64, {1}, &start})},
                     .source = start == 0 ? "a prompt of arbitrary tokens" : "one more token"});
    start += count;
  }
  return calls;
}

}  // namespace

Verification verifyCheckpoint(const Folder& checkpoint, const VerifyRequest& request) {
  auto [session, program] = request.loadProgram();
  LanguageModel converted(session);
  // The reference attends with plain operators, and so checks the program's kernel too.
  Method method = traceCheckpoint(checkpoint, {.maxContext = converted.maxContext(), .usesLlmKernels = false}).method;
  std::vector<VerifyCall> calls =
      request.readCalls ? request.readCalls(session.signature(method.name)) : promptAndTokens(converted);
  return verify(method, program, session, calls, request.options);
}

}  // namespace ptec
