// Plays on a tracer the steps that src/tracer.ts has written down.
#pragma once

#include "ptec/compiler/import/trace.h"
#include "support/json.h"

namespace ptec {

class Script {
 public:
  explicit Script(const OpTable& ops) : ops_(ops), tracer_(ops) {}

  /// For a script that replaces `node`: its tensors are the first, and its symbols can be named.
  void takeInputsOf(const Node& node);
  Method run(Json block);

 private:
  TracedTree play(Json block);
  std::vector<Traced> playStep(Json step);
  std::vector<Traced> addInputs(Json step);
  std::vector<Traced> call(Json step);
  TracedTree tensorsIn(Json numbers) const;
  void bind(Json numbers, std::span<const Traced> tensors);
  Traced tensorNumbered(int64_t number) const;
  Sym sizeNamed(std::string_view name) const;

  const OpTable& ops_;
  Tracer tracer_;
  std::map<int64_t, Traced> tensors_;
  std::map<std::string, Sym, std::less<>> symbols_;
};

}  // namespace ptec
