// A model as NNAPI's documentation describes it, and the rules that it must keep.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace host {

enum Status : uint8_t { kNoError = 0, kOutOfMemory = 1, kUnexpectedNull = 3, kBadData = 4, kBadState = 6 };
enum Kind : uint8_t { kFloat = 0, kInt = 1, kFloats = 3, kInts = 4, kBytes = 5, kBool = 6, kChannelBytes = 11 };

struct Violation {
  Status status;
  std::string rule;
};

inline void demand(bool holds, const char* rule, Status status = kBadData) {
  if (!holds) throw Violation{status, rule};
}

using Sizes = std::vector<int64_t>;
int64_t countOf(std::span<const int64_t> sizes);

struct Operand {
  bool isTensor() const { return kind != kFloat && kind != kInt && kind != kBool; }
  size_t byteCount() const {
    return countOf(sizes) * (kind == kBytes || kind == kBool || kind == kChannelBytes ? 1 : 4);
  }
  /// Null unless it is a constant.
  const void* constant() const { return copied.empty() ? borrowed : copied.data(); }

  Kind kind;
  Sizes sizes;
  float scale;
  int32_t zeroPoint;
  size_t channelDim = 0;
  std::vector<float> channelScales;
  /// As on Android, only short values are copied.
  std::vector<uint8_t> copied;
  const void* borrowed = nullptr;
};

struct Operation {
  int32_t code;
  std::vector<uint32_t> inputs, outputs;
};

struct Model {
  /// Puts the operations in an order in which they can run, and checks each.
  void finish();
  /// One buffer for each input and output.
  void run(std::span<const void* const> inputData, std::span<void* const> outputData) const;

  int level;
  std::vector<Operand> operands;
  std::vector<Operation> operations;
  std::vector<uint32_t> inputs, outputs;
  bool isFinished = false;
  int compilations = 0;
};

}  // namespace host
