// ptec_flatc SCHEMA FOLDER does what `flatc --cpp --scoped-enums -o FOLDER SCHEMA` does.
// Without flatc's twenty other languages, it compiles in seconds.
#include <flatbuffers/code_generators.h>
#include <flatbuffers/flatc.h>
#include <flatbuffers/idl.h>
#include <flatbuffers/util.h>
#include <idl_gen_cpp.h>

#include <cstdio>
#include <string>

// The C++ generator expects these from the rest of flatc.
namespace flatbuffers {
void LogCompilerError(const std::string& message) { std::fprintf(stderr, "%s\n", message.c_str()); }
bool GenerateCppGRPC(const Parser&, const std::string&, const std::string&) { return false; }
}  // namespace flatbuffers

namespace {

int fail(const std::string& message) {
  flatbuffers::LogCompilerError(message);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return fail("usage: ptec_flatc SCHEMA FOLDER");
  std::string schema = argv[1];
  std::string folder = std::string(argv[2]) + "/";

  std::string text;
  if (!flatbuffers::LoadFile(schema.c_str(), /*binary=*/true, &text)) return fail("cannot read " + schema);

  flatbuffers::IDLOptions options;
  options.lang_to_generate = flatbuffers::IDLOptions::kCpp;
  options.scoped_enums = true;
  options.prefixed_enums = false;
  flatbuffers::Parser parser(options);
  if (!parser.Parse(text.c_str(), /*include_paths=*/nullptr, schema.c_str())) return fail(parser.error_);

  std::string name = flatbuffers::StripPath(flatbuffers::StripExtension(schema));
  flatbuffers::EnsureDirExists(folder);
  auto status = flatbuffers::NewCppCodeGenerator()->GenerateCode(parser, folder, name);
  return status == flatbuffers::CodeGenerator::OK ? 0 : fail("cannot write the header of " + schema + " in " + folder);
}
