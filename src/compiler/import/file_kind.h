// Recognises the files that people mistake for a .pt2, so that the refusal can name the next step.
#pragma once

#include "ptec/support/bytes.h"

namespace ptec {

enum class FileKind : uint8_t {
  Pt2,
  TextIr,
  Pte,
  StateDict,
  PickledModule,
  TorchScript,
  Safetensors,
  Gguf,
  ModelConfig,
  Onnx,
  Npy,
  LfsPointer,
  Html,
  Empty,
  OtherZip,
  Unknown,
};

FileKind identify(const SourcePtr& source);

/// The error for a TorchScript file where LibTorch cannot be loaded. It says what to install.
Error torchScriptRefusal(const Source& source);

/// Fails with what the file is, and how to get a .pt2 instead.
[[noreturn]] void refuseAsModel(const Source& source, FileKind kind);

}  // namespace ptec
