// The messages between the calling thread and the worker that holds an engine.
import type { Problem } from "../errors.js";
import type { Reply } from "./engine.js";

export type FileSpec =
  | { kind: "bytes"; bytes: Uint8Array }
  | { kind: "blob"; blob: Blob }
  | { kind: "path"; path: string }
  | { kind: "to-memory" }
  | { kind: "to-path"; path: string; rename?: { from: string; to: string } }
  /** By name, because Safari cannot post a handle. */
  | { kind: "to-private-file"; name: string };

export interface ToWorker {
  module: WebAssembly.Module;
  /** As core/requests.h describes it, but each "$file" is a position in `files`. */
  request: { request: string; threads?: number };
  files: FileSpec[];
}

export interface Progress {
  /** "read", the name of a pass, or "write". */
  stage: string;
  /** Bytes of weights while writing; otherwise both are 0. */
  done: number;
  total: number;
}

export interface Answer extends Reply {
  /** The contents of each "to-memory" file. */
  written: Uint8Array<ArrayBuffer>[];
  memoryBytes: number;
}

/** After a crash the engine is of no more use. */
export type FromWorker = { progress: Progress } | { answer: Answer } | { crash: Problem };
