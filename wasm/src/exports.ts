// What every entry point exports beside its own functions.
export type { CallOptions, Limits } from "./connection.js";
export type * from "./descriptions.js";
export type { Build } from "./engine/build.js";
export type { Progress } from "./engine/protocol.js";
export {
  type ErrorCode,
  ExecutionError,
  FormatError,
  InputError,
  InternalError,
  IoError,
  MemoryError,
  MismatchError,
  type Problem,
  PtecError,
  ShapeError,
  UnsupportedError,
  UsageError,
} from "./errors.js";
export type { Ending, GenerateOptions, Generation, GenerationResult, Piece, Prompt } from "./generation.js";
export { locationText, type SourceLocation } from "./location.js";
export { OPTION_TABLE } from "./option-table.js";
export type { BackendRow, OptionRow } from "./option-types.js";
export type { Destination, Source } from "./platform.js";
export type { BenchOptions, ProfileEntry, Program, RunOptions, Timing } from "./program.js";
export type { LoadOptions } from "./runtime-api.js";
export type { DType, Inputs, NamedTensor, Tensor, TensorData, TensorLike } from "./tensor.js";
export { zeros } from "./tensor.js";
export type { Message, Tokenizer } from "./text/types.js";
