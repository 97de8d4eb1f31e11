// run PACKAGE NAME INPUTS OUTPUTS: one call in NativeRT. The last two are files of torch.save, with their nesting.
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/nativert/ModelRunnerHandle.h>

#include <fstream>
#include <iostream>

int main(int count, char** words) try {
  if (count != 5) return 2;
  std::ifstream file(words[3], std::ios::binary);
  c10::IValue inputs = torch::jit::pickle_load(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
  torch::nativert::ModelRunnerHandle runner(words[1], words[2]);
  std::vector<char> outputs = torch::jit::pickle_save(runner.run(inputs.toTupleRef().elements().vec(), {}));
  std::ofstream(words[4], std::ios::binary).write(outputs.data(), std::ssize(outputs));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
