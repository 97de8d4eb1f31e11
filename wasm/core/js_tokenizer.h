#pragma once

#include "service/tokenizer.h"

namespace ptec {

/// src/text/for-command-line.ts is the other side.
std::unique_ptr<Tokenizer> loadJsTokenizer(const std::map<std::string, Blob>& files);

}  // namespace ptec
