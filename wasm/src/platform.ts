// What differs between Node and browsers, as the calling thread sees it.
import type { Build } from "./engine/build.js";
import type { WorkerPort } from "./engine/port.js";
import type { FileSpec, FromWorker, ToWorker } from "./engine/protocol.js";
import { fail, messageOf } from "./errors.js";

/** A string is a path in Node and a URL in a browser, unless it starts with http:// or https://. */
export type Source = Uint8Array | ArrayBuffer | Blob | URL | string;
/** A path in Node; in a browser, a file of the origin's private file system or one that the user picked. */
export type Destination = string | URL | FileSystemFileHandle;

export interface NamedFile {
  name: string;
  spec: FileSpec;
}

/** An output on its way to a destination, which changes only when `finish` is called. */
export interface PendingOutput {
  spec: FileSpec;
  finish(): Promise<void>;
  cleanUp(): Promise<void>;
}

export interface Platform {
  readonly canShareMemory: boolean;
  coreCount(): number;
  compile(simd: Build["simd"]): Promise<WebAssembly.Module>;
  spawn(): WorkerPort<ToWorker, FromWorker>;
  locate(source: Blob | URL | string, signal?: AbortSignal): Promise<NamedFile>;
  /** The files of a local folder by name, the URL of a remote one, or undefined for anything else. */
  folderAt(source: URL | string): Record<string, Source> | URL | undefined;
  /** Refuses a destination that is one of the request's `others`. */
  prepare(destination: Destination, others: readonly FileSpec[]): Promise<PendingOutput>;
}

export async function download(url: URL, signal?: AbortSignal): Promise<File>;
export async function download(
  url: URL,
  signal: AbortSignal | undefined,
  how: { mayBeMissing: true },
): Promise<File | undefined>;
export async function download(url: URL, signal?: AbortSignal, { mayBeMissing = false } = {}) {
  try {
    const response = await fetch(url, { signal });
    // The host of a single-page app answers with that page for any file that it lacks.
    const isPage = response.ok && response.headers.get("Content-Type")?.startsWith("text/html");
    if (mayBeMissing && (response.status === 404 || isPage)) return undefined;
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new File([await response.blob()], url.pathname.split("/").pop() || url.host);
  } catch (error) {
    signal?.throwIfAborted();
    fail("io", `cannot fetch ${url}: ${messageOf(error)}`);
  }
}

export function nameOf(blob: Blob): string {
  return blob instanceof File ? blob.name : "the file";
}
