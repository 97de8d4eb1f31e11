#include "ptec/llm/language_model.h"

#include <numeric>

#include "llm/runner_methods.h"
#include "runtime/signature.h"
#include "session/run_requests.h"

namespace ptec {
namespace {

/// None if the program lacks the method.
std::vector<int64_t> numbersFrom(Session& session, std::string_view method) {
  std::vector<int64_t> numbers;
  if (std::ranges::count(session.methodNames(), method) == 0) return numbers;
  for (const Tensor& output : session.run(method, {})) {
    numbers.resize(numbers.size() + output.numel());
    convertElements(output.dtype, output.data, 1, DType::I64, numbers.data() + numbers.size() - output.numel(),
                    output.numel());
  }
  return numbers;
}

int64_t numberFrom(Session& session, std::string_view method, int64_t fallback) {
  std::vector<int64_t> numbers = numbersFrom(session, method);
  return numbers.empty() ? fallback : numbers[0];
}

void requireLanguageModel(const MethodMetadata& signature) {
  const std::vector<Port>&inputs = signature.inputs, &outputs = signature.outputs;
  auto holdsIntegers = [](const Port& port, int rank) {
    return isInteger(port.type.dtype) && port.type.rank() == rank;
  };
  bool takesTokens = !inputs.empty() && holdsIntegers(inputs[0], 2) && inputs[0].type.size(0).upperBound() >= 1;
  bool takesPositions = inputs.size() == 2 && holdsIntegers(inputs[1], 1);
  bool givesLogits = !outputs.empty() && isFloat(outputs[0].type.dtype) && outputs[0].type.rank() >= 2;
  auto describe = [](const Port& port) { return describeType(port.type); };
  require(takesTokens && (takesPositions || inputs.size() == 1) && givesLogits, Code::Unsupported,
          "this program is no language model, which takes tokens as int64[1, n] and then their positions, and gives "
          "logits. It takes ({}) and gives ({}); use `ptec run`",
          join(inputs, ", ", describe), join(outputs, ", ", describe));
  Range count = inputs[0].type.size(1).range();
  require(count.contains(1), Code::Unsupported,
          "this program takes at least {} tokens in a call, and generation needs one; export the number of tokens as a "
          "dynamic dim with min=1",
          count.min);
}

int64_t exportedCacheLength(const Session& session, const MethodMetadata& signature) {
  int64_t longest = 0;
  for (const std::string& name : signature.state) {
    if (!name.starts_with(runner_methods::kExportedKeyCache)) continue;
    std::optional<Tensor> cache = session.state(signature.name, name);
    if (cache && cache->rank() == 4) longest = std::max(longest, cache->size(2));
  }
  return longest;
}

OwnedTensor inputOf(const Port& port, const Dims& sizes, std::span<const int64_t> numbers) {
  Buffer bytes = Buffer::copyOf({reinterpret_cast<const uint8_t*>(numbers.data()), numbers.size_bytes()});
  return adaptInput(port, {DType::I64, sizes, std::move(bytes)});
}

}  // namespace

LanguageModel::LanguageModel(Session& session)
    : session_(session), signature_(session.signature(methodToRun(session, ""))) {
  requireLanguageModel(signature_);
  maxChunk_ = signature_.inputs[0].type.size(1).upperBound();
  vocabularySize_ = signature_.outputs[0].type.size(-1).upperBound();
  stopTokens_ = numbersFrom(session, runner_methods::kStopTokens);
  maxRewind_ = numberFrom(session, runner_methods::kMaxRewind, 0);
  // ExecuTorch's older files have one limit for both.
  maxContext_ = numberFrom(session, runner_methods::kMaxContext, numberFrom(session, runner_methods::kMaxChunk, 0));
  if (signature_.inputs.size() == 1) maxContext_ = maxContext_ > 0 ? std::min(maxContext_, maxChunk_) : maxChunk_;
  if (maxContext_ <= 0) maxContext_ = exportedCacheLength(session, signature_);
  require(maxContext_ > 0, Code::Unsupported,
          "this program does not tell how many tokens its cache holds; convert it with --tokenizer FOLDER and "
          "--max-context N");
  // A cache that can be rewound is written before it is read, and its pages cost nothing until then.
  if (maxRewind_ == 0) reset();
}

void LanguageModel::call(std::span<const Token> tokens, int64_t start) {
  std::vector<OwnedTensor> inputs{inputOf(signature_.inputs[0], {1, std::ssize(tokens)}, tokens)};
  if (signature_.inputs.size() == 2) {
    // As in ExecuTorch's runner: a program that has room for only one position takes that of the first token.
    std::vector<int64_t> positions(signature_.inputs[1].type.size(0).upperBound() == 1 ? 1 : tokens.size());
    std::iota(positions.begin(), positions.end(), start);
    inputs.push_back(inputOf(signature_.inputs[1], {std::ssize(positions)}, positions));
  }
  const Tensor& scores = session_.runOwned(signature_.name, inputs)[0];
  require(scores.numel() > 0, Code::Execution, "the model gave no logits");
  int64_t count = scores.size(-1);
  logits_.resize(count);
  convertElements(scores.dtype, scores.at(scores.numel() - count), 1, DType::F32, logits_.data(), count);
}

size_t LanguageModel::read(std::span<const Token> tokens) {
  size_t start = tokens_.size();
  require(!tokens.empty() && std::ssize(tokens) <= maxContext_ - std::ssize(tokens_), Code::Input,
          "{} tokens after {} do not fit in this program's context of {}; convert it with a larger --max-context",
          tokens.size(), start, maxContext_);
  std::span chunk = tokens.first(std::min<int64_t>(std::ssize(tokens), maxChunk_));
  tokens_.insert(tokens_.end(), chunk.begin(), chunk.end());
  furthest_ = std::max(furthest_, tokens_.size());
  try {
    call(signature_.inputs.size() == 1 ? tokens_ : chunk, static_cast<int64_t>(start));
  } catch (...) {
    reset();
    throw;
  }
  return chunk.size();
}

void LanguageModel::rewindTo(size_t count) {
  if (count >= tokens_.size()) return;
  if (maxRewind_ == 0) return reset();
  tokens_.resize(static_cast<int64_t>(furthest_ - count) <= maxRewind_ ? count : 0);
  if (tokens_.empty()) furthest_ = 0;
}

void LanguageModel::reset() {
  session_.resetState();
  tokens_.clear();
  furthest_ = 0;
}

}  // namespace ptec
