// ptec_fuzz --target=NAME [libFuzzer's options and folders]
#include <algorithm>
#include <cstdlib>

#include "targets.h"

namespace {
const ptec::fuzz::Target* chosen;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const ptec::fuzz::Target& target : ptec::fuzz::targets()) {
    if (std::count(*words, *words + *count, ptec::format("--target={}", target.name)) > 0) chosen = &target;
  }
  if (chosen) return 0;
  auto name = [](const ptec::fuzz::Target& target) { return target.name; };
  std::fputs(ptec::format("give --target={}\n", ptec::join(ptec::fuzz::targets(), "|", name)).c_str(), stderr);
  std::exit(2);
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  std::string input(ptec::textOf({data, size}));
  chosen->mutate(input, random);
  return input.copy(reinterpret_cast<char*>(data), room);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->accepts(ptec::textOf({data, size}));
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
