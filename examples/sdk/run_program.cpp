// Embeds the runtime: run_program MODEL.pte INPUT.npy...
#include <ptec/runtime.h>

#include <cstdio>

using namespace ptec;

int main(int argc, char** argv) try {
  require(argc >= 2, Code::Usage, "usage: run_program MODEL.pte INPUT.npy...");
  Session session(openFile(argv[1]));
  std::vector<OwnedTensor> inputs;
  for (int i = 2; i < argc; ++i) inputs.push_back(readNpy(*openFile(argv[i])));

  for (const Tensor& output : session.run("forward", viewsOf(inputs))) {
    std::vector<float> first(std::min<int64_t>(output.numel(), 10));
    convertElements(output.dtype, output.data, 1, DType::F32, first.data(), std::ssize(first));
    std::puts(format("{}: {}", output, join(first, " ")).c_str());
  }
} catch (const Error& error) {
  std::fputs((error.describe() + '\n').c_str(), stderr);
  return 1;
}
