// Checks a program against the model that it was converted from.
#pragma once

#include "api/compare.h"
#include "api/session.h"
#include "ir/method.h"

namespace ptec {

struct VerifyCall {
  std::vector<OwnedTensor> inputs;
  /// PyTorch's answers. If there are none, the reference interpreter runs the original graph.
  std::vector<OwnedTensor> expected;
};

struct VerifyOptions {
  /// The largest `Difference::share` that passes; by default it follows each output's dtype.
  std::optional<double> tolerance;
  /// A quantized program cannot be that close, so it needs only this signal-to-noise ratio.
  double minSnr = 10;
};

struct Verification {
  struct Output {
    size_t call;
    std::string name;
    /// Whether it was compared with `VerifyCall::expected`.
    bool hasExpected;
    Difference difference;
    bool matches;
  };
  struct Layer {
    Loc loc;
    Difference difference;
    /// The value came out of a delegate, so the fault may lie in any node of that call up to this one.
    bool isDelegated = false;
  };

  bool passed() const;
  std::string toJson() const;

  std::vector<Output> outputs;
  bool isQuantized = false;
  /// After a mismatch: the first node whose result in the program differs from the model's. There is none if
  /// the program agrees with the model, but not with the expected answers.
  std::optional<Layer> firstDivergence;
  /// For a program quantized by ptec: the layers that add most noise of their own on the first call, worst first.
  std::vector<Layer> worstLayers;
};

/// Resets the session's state, then runs the calls in order on the method of `original`'s name.
/// `program` is the file that `session` has loaded.
Verification verify(const Method& original, const SourcePtr& program, Session& session,
                    std::span<const VerifyCall> calls, const VerifyOptions& options = {});

}  // namespace ptec
