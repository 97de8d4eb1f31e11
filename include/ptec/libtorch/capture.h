// Captures a `torch::nn::Module`, one of its methods, or any function of tensors.
#pragma once

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/libtorch/recorder.h"
#include "ptec/service/recorded.h"

namespace ptec::libtorch {

/// Give one example of the inputs for fixed sizes, or three or more to make the dims that differ dynamic.
inline Method capture(const Function& function, const std::vector<Tensors>& examples,
                      const CaptureOptions& options = {}, const OpTable& ops = allOps()) {
  return methodOf(record(function, examples), ops, options);
}

/// `run` may call any of the module's methods. The module gives the names of the parameters and buffers.
template <class Module>
Method capture(const Module& module, std::function<Results(const Tensors&)> run, const std::vector<Tensors>& examples,
               const CaptureOptions& options = {}, const OpTable& ops = allOps()) {
  return capture({std::move(run), module.named_parameters().pairs(), module.named_buffers().pairs()}, examples, options,
                 ops);
}

}  // namespace ptec::libtorch
