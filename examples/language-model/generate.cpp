// generate PROGRAM COUNT ID...: continues the tokens with up to COUNT more, and prints each as it comes.
#include <ptec/runtime.h>

#include <iostream>

int main(int count, char** words) try {
  if (count < 4) {
    std::cerr << "usage: generate PROGRAM COUNT ID...\n";
    return 2;
  }
  std::vector<ptec::Token> prompt;
  for (const char* word : std::span(words + 3, words + count)) prompt.push_back(std::stoll(word));

  ptec::Session session(ptec::openFile(words[1]), {.threads = 2});
  ptec::Generator generator(session);
  generator.start(prompt, {.maxTokens = std::stoll(words[2])});
  while (std::optional<ptec::Token> token = generator.next()) std::cout << *token << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
