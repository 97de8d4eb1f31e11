#include "compiler/import/file_kind.h"

#include "compiler/import/tensor_store.h"

namespace ptec {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

FileKind identifyPickle(std::string_view pickle) {
  // Every nn.Module has this attribute, and no state_dict has such a key.
  return contains(pickle, "_forward_hooks") ? FileKind::PickledModule : FileKind::StateDict;
}

FileKind identifyZip(const ZipArchive& zip) {
  if (folderHolding(zip, "serialized_exported_program.json") || folderHolding(zip, "archive_format"))
    return FileKind::Pt2;
  if (folderHolding(zip, "constants.pkl")) return FileKind::TorchScript;
  std::optional<std::string> folder = folderHolding(zip, "data.pkl");
  return folder ? identifyPickle(zip.read(*folder + "data.pkl").text()) : FileKind::OtherZip;
}

std::string_view explain(FileKind kind) {
  switch (kind) {
    case FileKind::Pte: return "is a converted .pte program already; give it to `ptec run` or `ptec inspect`";
    case FileKind::StateDict:
      return "is a state_dict checkpoint from torch.save: it has weights but no graph. Load it into your model, then "
             "export that";
    case FileKind::PickledModule:
      return "is a pickled module from torch.save, which only Python can open. Load it there, then export it";
    case FileKind::TorchScript:
      return "is a TorchScript file, which takes the native `ptec` and its LibTorch plugin. Install LibTorch 2.13 and "
             "build ptec with -DPTEC_LIBTORCH=FOLDER (see docs/libtorch.md), or export the original module";
    case FileKind::Safetensors:
      return "is a safetensors file: it has weights but no graph. For a language model, give the folder that holds it "
             "and config.json. Otherwise load it into your model, then export that";
    case FileKind::Gguf:
      return "is a GGUF file, which ptec does not read. Give the folder of the original checkpoint, with config.json "
             "and .safetensors files, and use --quantize";
    case FileKind::ModelConfig: return "describes a model but has no weights. For a language model, give its folder";
    case FileKind::Onnx: return "is an ONNX model. Export the PyTorch model that it was made from";
    case FileKind::Npy: return "is a NumPy array, not a model; give it to `ptec run` with --input";
    case FileKind::LfsPointer: return "is a Git LFS pointer, not the file that it points to; run `git lfs pull`";
    case FileKind::Html:
      return "is an HTML page, probably an error or sign-in page; download the model again from its direct link";
    case FileKind::Empty: return "is empty; save or download it again";
    case FileKind::OtherZip:
      return "is a zip archive, but holds no exported program. If a .pt2 is inside, unzip it first";
    default: return "is not a .pt2 archive: it is not a zip file";
  }
}

Error refusalOf(const Source& source, FileKind kind) {
  Error error(Code::Format, format("{} {}", source.name(), explain(kind)));
  constexpr FileKind kNeedNoExport[] = {FileKind::Pte,  FileKind::Npy,   FileKind::LfsPointer,
                                        FileKind::Html, FileKind::Empty, FileKind::Gguf};
  if (std::ranges::count(kNeedNoExport, kind) == 0) {
    error.notes = {"To make a .pt2 in Python:", "  program = torch.export.export(model.eval(), (example_input,))",
                   "  torch.export.save(program, \"model.pt2\")"};
  }
  return error;
}

}  // namespace

FileKind identify(const SourcePtr& source) {
  if (source->size() == 0) return FileKind::Empty;
  if (ZipArchive::startsLikeZip(*source)) return identifyZip(ZipArchive(source));
  constexpr uint64_t kSniffed = 4096;
  Blob start = source->read(0, std::min(source->size(), kSniffed));
  std::string_view bytes = start.text();
  std::string_view text = trim(bytes);
  if (bytes.size() > 8 && bytes.substr(4, 2) == "ET" && std::isdigit(static_cast<unsigned char>(bytes[6])))
    return FileKind::Pte;
  if (bytes.starts_with("GGUF")) return FileKind::Gguf;
  if (bytes.starts_with("\x93NUMPY")) return FileKind::Npy;
  if (bytes.size() > 10 && bytes.substr(8, 2) == "{\"" && readScalar<uint64_t>(start.bytes(), 0) < source->size())
    return FileKind::Safetensors;
  if (bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) return identifyPickle(bytes);
  // Protocol Buffers: field 1 is a small IR version, and another of the model's fields follows.
  if (bytes.size() > 3 && bytes[0] == 0x08 && bytes[1] > 0 && bytes[1] < 32 &&
      contains("\x12\x1a\x22\x28\x32\x3a\x42", bytes.substr(2, 1))) {
    return FileKind::Onnx;
  }
  if (text.starts_with('{') && contains(text, "\"model_type\"")) return FileKind::ModelConfig;
  if (text.starts_with("version https://git-lfs")) return FileKind::LfsPointer;
  if (text.starts_with('<') && (contains(text, "html") || contains(text, "HTML"))) return FileKind::Html;
  if (text.starts_with("graph") || text.starts_with("symbol ") || text.starts_with("//")) return FileKind::TextIr;
  return FileKind::Unknown;
}

Error torchScriptRefusal(const Source& source) { return refusalOf(source, FileKind::TorchScript); }
void refuseAsModel(const Source& source, FileKind kind) { throw refusalOf(source, kind); }

}  // namespace ptec
