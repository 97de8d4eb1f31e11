import { fileURLToPath } from "node:url";
import type { FileSpec } from "../engine/protocol.js";
import { fail, messageOf } from "../errors.js";
import { type Destination, download, type NamedFile, nameOf, type PendingOutput, type Platform } from "../platform.js";
import { fs, os, path as paths } from "./builtins.js";
import { destinationOf, discard, finish, identityOf, statusOf } from "./files.js";
import { spawn } from "./workers.js";

function isRemote(source: URL | string): boolean {
  return typeof source === "string" ? /^https?:\/\//.test(source) : source.protocol !== "file:";
}

function folderAt(source: URL | string): Record<string, string> | URL | undefined {
  if (isRemote(source)) return String(source).endsWith("/") ? new URL(source) : undefined;
  const path = source instanceof URL ? fileURLToPath(source) : source;
  if (!statusOf(path)?.isDirectory()) return undefined;
  try {
    return Object.fromEntries(fs.readdirSync(path).map((name) => [name, paths.join(path, name)]));
  } catch (error) {
    fail("io", `cannot list ${path}: ${messageOf(error)}`);
  }
}

/** A worker cannot read a Blob without waiting, so it gets the bytes. */
async function locate(source: Blob | URL | string, signal?: AbortSignal): Promise<NamedFile> {
  if (source instanceof Blob) {
    return { name: nameOf(source), spec: { kind: "bytes", bytes: new Uint8Array(await source.arrayBuffer()) } };
  }
  if (isRemote(source)) return locate(await download(new URL(source), signal));
  const path = source instanceof URL ? fileURLToPath(source) : source;
  return { name: path, spec: { kind: "path", path } };
}

async function prepare(output: Destination, others: readonly FileSpec[]): Promise<PendingOutput> {
  if (typeof output !== "string" && !(output instanceof URL)) fail("usage", "in Node an output must be a path");
  const path = output instanceof URL ? fileURLToPath(output) : output;
  if (path === "") fail("usage", "the name of the file to write is empty");
  const identity = identityOf(path);
  if (identity && others.some((other) => "path" in other && identityOf(other.path) === identity)) {
    fail("usage", `writing ${path} would replace another file of this conversion; name another output`);
  }
  const destination = destinationOf(path);
  return {
    spec: { kind: "to-path", ...destination },
    finish: async () => finish(destination),
    cleanUp: async () => discard(destination),
  };
}

export function nodePlatform(modulePrefix: string): Platform {
  return {
    canShareMemory: true,
    coreCount: () => os().availableParallelism(),
    compile: async (simd) =>
      new WebAssembly.Module(fs.readFileSync(new URL(`../../modules/${modulePrefix}-${simd}.wasm`, import.meta.url))),
    spawn: () => spawn(new URL("./worker.js", import.meta.url)),
    locate,
    folderAt,
    prepare,
  };
}
