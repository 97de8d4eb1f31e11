#include "cli/calls.h"

#include "backends/aot/delegate/backend.h"
#include "backends/aot/delegate/payload.h"
#include "ptec/support/npy.h"
#include "service/package.h"
#include "support/zip.h"

namespace ptec {
namespace {

std::vector<OwnedTensor> readArchive(const SourcePtr& source, const MethodMetadata& signature) {
  ZipArchive archive(source);
  std::vector<std::string> names;
  for (const auto& [path, entry] : archive.entries()) {
    if (path.ends_with(".npy") && !path.starts_with("__MACOSX/")) names.push_back(path.substr(0, path.size() - 4));
  }
  require(!names.empty(), Code::Format, "{} holds no .npy arrays; save inputs with numpy.save or numpy.savez",
          source->name());
  auto read = [&](const std::string& name) {
    return readNpy(*memorySource(format("{} in {}", name, source->name()), archive.read(name + ".npy")));
  };
  std::vector<OwnedTensor> tensors;
  // numpy.savez gives these names to arrays that it is given by position.
  while (archive.contains(format("arr_{}.npy", tensors.size())))
    tensors.push_back(read(format("arr_{}", tensors.size())));
  if (tensors.size() == names.size()) return tensors;
  tensors.clear();
  for (size_t position : matchInputNames(signature, names)) tensors.push_back(read(names[position]));
  return tensors;
}

std::vector<OwnedTensor> readFiles(const std::vector<std::string>& paths, const MethodMetadata& signature, Host& host) {
  std::vector<OwnedTensor> tensors;
  for (const std::string& path : paths) {
    SourcePtr source = host.open(path);
    if (ZipArchive::startsLikeZip(*source)) {
      require(paths.size() == 1, Code::Usage, "{} is an archive of all the inputs, so it must be the only --input",
              path);
      return readArchive(source, signature);
    }
    tensors.push_back(readNpy(*source));
  }
  return tensors;
}

aot::Payload payloadOf(const SourcePtr& library) {
  std::optional<aot::Payload> payload = aot::Payload::of(library);
  require(payload.has_value(), Code::Unsupported,
          "{} holds a library from PyTorch's AOTInductor, which needs LibTorch; run it there, or give the model to "
          "`ptec convert`",
          library->name());
  return std::move(*payload);
}

}  // namespace

SourcePtr programIn(const SourcePtr& file) {
  SourcePtr library = libraryIn(file);
  return library ? payloadOf(library).program : file;
}

Option inputOption(CallFiles& files) {
  return {.name = "input",
          .field = &files.inputs,
          .placeholder = "FILE",
          .help = "an .npy for each input in order, or an .npz of them by name"};
}

Option nativeCodeOption(bool& allowsNativeCode) {
  return {.name = "allow-native-code",
          .field = &allowsNativeCode,
          .help = "run an archive from --backend aot; only for files that you trust"};
}

int defaultThreadCount(Host& host) {
  constexpr int kUsefulThreads = 4;
  return std::clamp(host.coreCount(), 1, kUsefulThreads);
}

Session loadSession(const std::string& path, const LoadOptions& options, bool allowsNativeCode, Host& host) {
  SourcePtr file = host.open(path);
  SourcePtr library = libraryIn(file);
  if (!library) return Session(file, options);

  aot::Payload payload = payloadOf(library);
  require(allowsNativeCode, Code::Unsupported,
          "{} holds a compiled library, which can do anything that you can; add --allow-native-code if you trust it",
          path);
  void* finder = host.loadLibrary(library->read(0, payload.codeBytes).bytes(), aot::kFinderName);
  std::vector<Backend> backends(builtinBackends().begin(), builtinBackends().end());
  backends.push_back(aot::backend(reinterpret_cast<aot::KernelFinder>(finder)));
  return Session(payload.program, options, backends);
}

std::vector<OwnedTensor> readNumbered(const std::string& folder, std::string_view prefix, Host& host) {
  require(host.entryAt(folder) == Host::Entry::Folder, Code::Io, "{} is not a folder of {}_N.npy files", folder,
          prefix);
  std::vector<OwnedTensor> tensors;
  while (true) {
    std::string path = format("{}/{}_{}.npy", folder, prefix, tensors.size());
    if (host.entryAt(path) == Host::Entry::Missing) return tensors;
    tensors.push_back(readNpy(*host.open(path)));
  }
}

std::vector<CallInputs> readCalls(const MethodMetadata& signature, const CallFiles& files, Host& host) {
  std::vector<CallInputs> calls;
  if (!files.inputs.empty()) calls.push_back({"", readFiles(files.inputs, signature, host)});
  for (const std::string& folder : files.folders) calls.push_back({folder, readNumbered(folder, "input", host)});
  for (CallInputs& call : calls) adaptInputs(signature, call, host);
  return calls;
}

void adaptInputs(const MethodMetadata& signature, CallInputs& call, Host& host) {
  for (size_t i = 0; i < std::min(call.tensors.size(), signature.inputs.size()); ++i) {
    DType given = call.tensors[i].dtype;
    call.tensors[i] = adaptInput(signature.inputs[i], std::move(call.tensors[i]));
    if (given == call.tensors[i].dtype) continue;
    printNote(host, "the input {} was converted from {} to {}", signature.inputs[i].name, longName(given),
              longName(call.tensors[i].dtype));
  }
}

}  // namespace ptec
