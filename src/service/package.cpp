#include "service/package.h"

#include "backends/aot/target/target.h"
#include "backends/xnnpack/target/target.h"
#include "compiler/ir/copy.h"
#include "support/zip.h"

namespace ptec {
namespace {

constexpr std::string_view kCompiledFolder = "/data/aotinductor/";

const Method& onlyMethod(const Model& model) {
  require(model.size() == 1, Code::Usage, "a package of native code holds one method; convert each on its own");
  return model[0];
}

bool isCompiledFile(std::string_view path) {
  return path.find(kCompiledFolder) != std::string_view::npos && !path.ends_with('/') && !path.starts_with("__MACOSX/");
}

std::vector<std::pair<std::string, Blob>> readCompiledFiles(const std::string& path, Host& host) {
  std::vector<std::pair<std::string, Blob>> files;
  if (host.entryAt(path) == Host::Entry::Folder) {
    std::vector<std::string> names = host.list(path);
    std::ranges::sort(names);
    for (const std::string& name : names) {
      std::string file = format("{}/{}", path, name);
      if (host.entryAt(file) == Host::Entry::File) files.emplace_back(name, host.open(file)->readAll());
    }
    return files;
  }
  ZipArchive archive(host.open(path));
  for (const auto& [name, entry] : archive.entries()) {
    if (isCompiledFile(name)) files.emplace_back(name.substr(name.rfind('/') + 1), archive.read(name));
  }
  return files;
}

}  // namespace

std::vector<const Target*> packageTargets() { return {&xnnpackTarget(), &aot::target()}; }

Conversion writePackage(Model& model, Sink& sink, const ConvertOptions& options, const PackageNames& names, Host& host,
                        const Compiler& compiler) {
  names.check();
  Method original = copyMethod(onlyMethod(model));
  auto written = std::make_shared<MemorySink>();
  Conversion conversion = convert(model, *written, options);
  Bytes program = written->bytes();
  std::array<uint8_t, kReadSlack> slack{};
  written->write(program.size(), slack);
  program = written->bytes().first(program.size());

  std::string source = aot::librarySource(std::array{memorySource("the program", Blob(written, program))});
  Blob code = host.compileLibrary(source, compiler);
  std::vector<uint8_t> padding(aot::paddingAfter(code.size()));
  auto [inputs, outputs] = callNesting(original);
  std::string trailer = aot::trailerOf(code.size(), program.size(), {inputs, outputs});
  // PyTorch finds the metadata by the name of the source.
  const PackagedFile files[] = {
      {"ptec.wrapper.so", {code.bytes(), padding, program, bytesOf(trailer)}},
      {"ptec.wrapper.cpp", {bytesOf(source)}},
      {"ptec.wrapper_metadata.json", {bytesOf(R"({"AOTI_DEVICE_KEY": "cpu"})")}},
  };
  conversion.programBytes = writeDelegatePt2(original, names, files, sink);
  return conversion;
}

uint64_t repackage(const Model& model, const std::string& compiled, Sink& sink, const PackageNames& names, Host& host) {
  names.check();
  std::vector<std::pair<std::string, Blob>> contents = readCompiledFiles(compiled, host);
  std::vector<PackagedFile> files;
  for (const auto& [name, bytes] : contents) files.push_back({name, {bytes.bytes()}});
  auto libraries = std::ranges::count_if(files, [](const PackagedFile& file) { return file.name.ends_with(".so"); });
  require(libraries == 1, Code::Format,
          "{} holds {} compiled libraries, not one; make it with torch._inductor.aoti_compile_and_package", compiled,
          libraries);
  return writeDelegatePt2(onlyMethod(model), names, files, sink);
}

SourcePtr libraryIn(const SourcePtr& file) {
  if (!ZipArchive::startsLikeZip(*file)) return nullptr;
  ZipArchive archive(file);
  for (const auto& [name, entry] : archive.entries()) {
    if (isCompiledFile(name) && name.ends_with(".so")) return memorySource(file->name(), archive.read(name));
  }
  return nullptr;
}

}  // namespace ptec
