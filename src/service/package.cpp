#include "service/package.h"

#include "backends/aot/target/target.h"
#include "backends/xnnpack/target/target.h"
#include "ptec/compiler/ir/copy.h"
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

/// Lowers the one method of `model` in place, has `host` compile it, and writes the archive.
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

/// Gives the archive's size.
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

Options optionsOf(PackageSettings& settings) {
  return {
      {.name = "name",
       .field = &settings.names.model,
       .placeholder = "NAME",
       .help = "the model's name in the archive (default: model)"},
      {.name = "backend-id",
       .field = &settings.names.backend,
       .placeholder = "ID",
       .help = "the compiled program is called NAME-ID (default: aoti)"},
      {.name = "compiler",
       .field = &settings.compiler.program,
       .placeholder = "PROGRAM",
       .help = "the C++ compiler (default: $CXX, or else c++)"},
      {.name = "flag",
       .field = &settings.compiler.flags,
       .placeholder = "FLAG",
       .help = "pass this to the compiler, such as -march=native"},
      {.name = "compiled",
       .field = &settings.compiledPath,
       .placeholder = "PATH",
       .help = "package this archive or folder from PyTorch's AOTInductor instead of compiling"},
  };
}

}  // namespace

BackendDefinition packageDefinition(PackageSettings& settings) {
  return {.name = kPackageBackend,
          .summary = "XNNPACK and compiled C++, in a .pt2 for NativeRT or AOTInductor's loader",
          .options = optionsOf(settings),
          .fixedTargets = {&xnnpackTarget(), &aot::target()}};
}

void writeAsPackage(ConvertRequest& request, const PackageSettings& settings, Host& host) {
  constexpr std::string_view kNoProgram = "--backend aot writes no .pte, so it takes no";
  require(!request.createWeights, Code::Usage, "{} --external-weights", kNoProgram);
  require(!request.options.requireStock, Code::Usage, "{} --require-stock", kNoProgram);
  if (!settings.compiledPath) {
    request.write = [&](Model& model, Sink& sink, const ConvertOptions& options) {
      return writePackage(model, sink, options, settings.names, host, settings.compiler);
    };
    return;
  }
  constexpr std::string_view kNoCompiling = "--aot-compiled compiles nothing, so it takes no";
  require(settings.compiler.program.empty(), Code::Usage, "{} --aot-compiler", kNoCompiling);
  require(settings.compiler.flags.empty(), Code::Usage, "{} --aot-flag", kNoCompiling);
  require(request.options.quantization == Quantization::None, Code::Usage, "{} --quantize", kNoCompiling);
  request.write = [&](Model& model, Sink& sink, const ConvertOptions&) {
    Conversion conversion;
    conversion.programBytes = repackage(model, *settings.compiledPath, sink, settings.names, host);
    return conversion;
  };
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
