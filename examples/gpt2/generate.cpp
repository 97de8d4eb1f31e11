// Continues a prompt with the likeliest tokens: generate PROGRAM FOLDER, where export.py has filled FOLDER.
#include <ptec/runtime.h>

#include <chrono>
#include <cstdio>

using namespace ptec;

constexpr int kNewTokens = 48;

int main(int argc, char** argv) try {
  require(argc == 3, Code::Usage, "usage: generate PROGRAM FOLDER");
  Session session(openFile(argv[1]), {.threads = 2});
  OwnedTensor prompt = readNpy(*openFile(format("{}/prompt.npy", argv[2])));
  std::vector<int64_t> tokens(prompt.view().as<int64_t>(), prompt.view().as<int64_t>() + prompt.view().numel());

  // The program remembers what it has read, so each call gets only the tokens that are new.
  int64_t start = 0;
  auto extend = [&] {
    Tensor inputs[] = {{DType::I64, {1, std::ssize(tokens) - start}, &tokens[start]}, {DType::I64, {1}, &start}};
    const Tensor& output = session.run("forward", inputs)[0];
    std::span<const float> scores(output.as<float>(), output.numel());
    start = std::ssize(tokens);
    tokens.push_back(std::ranges::max_element(scores) - scores.begin());
  };
  extend();
  auto began = std::chrono::steady_clock::now();
  for (int i = 1; i < kNewTokens; ++i) extend();
  std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;

  Blob vocabulary = openFile(format("{}/vocabulary", argv[2]))->readAll();
  std::vector<std::string_view> pieces = split(vocabulary.text(), {"\0", 1});
  std::puts(join(tokens, "", [&](int64_t token) { return pieces.at(token); }).c_str());
  std::fprintf(stderr, "%.1f tokens a second\n", (kNewTokens - 1) / seconds.count());
} catch (const Error& error) {
  std::fputs((error.describe() + '\n').c_str(), stderr);
  return 1;
}
