// Small float tensors, for the examples.
#pragma once

#include <ptec/compiler.h>

inline ptec::OwnedTensor floats(const ptec::Dims& sizes, std::vector<float> elements) {
  return ptec::OwnedTensor::copyOf({ptec::DType::F32, sizes, elements.data()});
}

inline std::vector<float> elementsOf(const ptec::Tensor& tensor) {
  return {tensor.as<float>(), tensor.as<float>() + tensor.numel()};
}

inline ptec::SourcePtr convertInMemory(ptec::Method method, const ptec::ConvertOptions& options = {}) {
  ptec::Model model;
  model.push_back(std::move(method));
  ptec::MemorySink sink;
  ptec::convert(model, sink, options);
  return ptec::memorySource("the program", ptec::Buffer::copyOf(sink.bytes()));
}
