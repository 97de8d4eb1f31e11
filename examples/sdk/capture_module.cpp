// Captures a torch::nn module that has in-place updates and a buffer, and compares the program with LibTorch.
#include <ptec/libtorch.h>
#include <torch/nn/modules/linear.h>

#include <cstdio>

#include "floats.h"

namespace {

struct Smoother : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) {
    torch::Tensor y = project(x).relu_();
    y.select(1, 0).mul_(2);
    average.mul_(0.5).add_(y.mean(0) * torch::tensor({1.0F, 2.0F, 3.0F}));
    return (y - average).view({x.size(0) * 3});
  }

  torch::nn::Linear project = register_module("project", torch::nn::Linear(4, 3));
  torch::Tensor average = register_buffer("average", torch::ones({3}));
};

}  // namespace

int main() {
  Smoother module;
  // Three batch sizes make that dim dynamic, from 1 to 8.
  std::vector<ptec::libtorch::Tensors> examples{{torch::randn({1, 4})}, {torch::randn({2, 4})}, {torch::randn({8, 4})}};
  ptec::Method method = ptec::libtorch::capture(module, [&](const auto& x) { return module.forward(x[0]); }, examples);
  std::puts(ptec::print(method).c_str());

  ptec::Session session(convertInMemory(std::move(method)));
  torch::NoGradGuard noGradients;
  for (int64_t batch : {5, 1, 7}) {
    torch::Tensor x = torch::randn({batch, 4});
    ptec::Tensor output =
        session.run("forward", std::array{ptec::Tensor{ptec::DType::F32, {batch, 4}, x.data_ptr()}})[0];
    if (!torch::from_blob(output.data, {output.numel()}).allclose(module.forward(x), 1e-5, 1e-5)) return 1;
  }
}
