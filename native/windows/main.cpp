#include <fcntl.h>
#include <io.h>

#include "cli/command_line.h"
#include "native_host.h"
#include "system.h"

/// `main` would get its words in the system's code page, which lacks most letters.
int wmain(int count, wchar_t** arguments) {
  _setmode(_fileno(stdout), _O_BINARY);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(ptec::utf8Of(arguments[i]));
  ptec::NativeHost host;
  return ptec::runCommandLine(words, host);
}
