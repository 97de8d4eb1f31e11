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
  locationText,
  MemoryError,
  MismatchError,
  type Problem,
  PtecError,
  ShapeError,
  UnsupportedError,
  UsageError,
} from "./errors.js";
export type { Destination, Source } from "./platform.js";
export type { ProfileEntry, Program, RunOptions, Timing } from "./program.js";
export type { LoadOptions } from "./runtime-api.js";
export type { DType, Inputs, NamedTensor, Tensor, TensorData, TensorLike } from "./tensor.js";
export { zeros } from "./tensor.js";
