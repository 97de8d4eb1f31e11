// Taking files apart and putting them together again, so that damage reaches past checksums and syntax.
#pragma once

#include <map>
#include <random>

#include "ptec/support/bytes.h"

namespace ptec::fuzz {

SourcePtr sourceOf(std::string_view contents);
/// The contents of a file in the repository.
std::string repositoryFile(std::string_view path);

using Entries = std::map<std::string, std::string>;
Entries unzipped(std::string_view archive);
std::string zipped(const Entries& entries);
/// The first entry whose path ends that way.
std::string& entryEnding(Entries& entries, std::string_view ending);

/// A .pte or .ptd as if it had no checksums, which would keep all damage from its parsers.
std::string withoutChecksums(std::string_view file);

/// Replaces a word with another from the same text, or a number with an awkward one.
void mutateToken(std::string& text, std::mt19937& random);
/// Changes a few bytes, as if they were small fields.
void mutateFields(std::string& bytes, std::mt19937& random);

}  // namespace ptec::fuzz
