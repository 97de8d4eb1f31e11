#pragma once

#include "backends/nnapi/delegate/envelope.h"
#include "backends/nnapi/delegate/library.h"

namespace ptec::nnapi {

/// A blob's model, compiled for inputs of given sizes. The library and the weights must outlive it.
class Compilation {
 public:
  Compilation(const Library& library, const Envelope& envelope, std::span<const Blob> weights,
              std::vector<Dims> inputs);

  /// The tensors are in NNAPI's layouts.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;

  std::vector<Dims> inputSizes, outputSizes;

 private:
  void resolveSizes();
  void buildModel(std::span<const Blob> weights);

  const Library& library_;
  const Envelope& envelope_;
  /// NNAPI keeps pointers into these.
  std::vector<uint32_t> words_;
  Handle model_{nullptr, nullptr};
  Handle compilation_{nullptr, nullptr};
};

}  // namespace ptec::nnapi
