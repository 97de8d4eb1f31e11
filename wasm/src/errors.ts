import { locationText, type SourceLocation } from "./location.js";

export type ErrorCode = keyof typeof CLASSES;

export interface Problem {
  code: ErrorCode;
  message: string;
  /** Further lines: more problems, or the next step. */
  notes?: string[];
  location?: SourceLocation;
}

export class PtecError extends Error {
  readonly code: ErrorCode;
  /** The first line of `message`; `notes` are the others. */
  readonly summary: string;
  readonly notes: readonly string[];
  /** Where in the model's Python source the cause lies. */
  readonly location: SourceLocation | undefined;

  constructor({ code, message, notes = [], location }: Problem) {
    super([message, ...(location ? [`at ${locationText(location)}`] : []), ...notes].join("\n  "));
    this.name = `${code.charAt(0).toUpperCase()}${code.slice(1)}Error`;
    this.code = code;
    this.summary = message;
    this.notes = notes;
    this.location = location;
  }
}

/** A wrong option or call. */
export class UsageError extends PtecError {}
/** A file could not be read, fetched or written. */
export class IoError extends PtecError {}
/** A file is damaged or of the wrong kind. */
export class FormatError extends PtecError {}
/** A valid model that ptec cannot convert or run, or an engine that cannot run ptec. */
export class UnsupportedError extends PtecError {}
/** An operator's arguments do not fit together. */
export class ShapeError extends PtecError {}
/** A call's inputs do not fit the program. */
export class InputError extends PtecError {}
/** A kernel failed on the data. */
export class ExecutionError extends PtecError {}
export class MemoryError extends PtecError {}
/** Verification found different results. */
export class MismatchError extends PtecError {}
/** A fault in ptec. */
export class InternalError extends PtecError {}

const CLASSES = {
  usage: UsageError,
  io: IoError,
  format: FormatError,
  unsupported: UnsupportedError,
  shape: ShapeError,
  input: InputError,
  execution: ExecutionError,
  memory: MemoryError,
  mismatch: MismatchError,
  internal: InternalError,
};

export function errorOf(problem: Problem): PtecError {
  return new CLASSES[problem.code](problem);
}

export function fail(code: ErrorCode, message: string): never {
  throw errorOf({ code, message });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What to report of an error after which a worker is of no more use. */
export function crashOf(error: unknown): Problem {
  if (error instanceof PtecError) return { code: error.code, message: error.summary, notes: [...error.notes] };
  return { code: "internal", message: `ptec stopped unexpectedly: ${String(error)}` };
}
