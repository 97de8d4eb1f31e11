import type { Build } from "../engine/build.js";
import type { FileSpec } from "../engine/protocol.js";
import { fail, messageOf } from "../errors.js";
import { type Destination, download, nameOf, type PendingOutput, type Platform } from "../platform.js";
import { wrap } from "./workers.js";

/** The file that each pending output will replace. */
const destinations = new WeakMap<FileSpec, FileSystemFileHandle>();

/** A `File` does not tell which entry it came from, so its name, size and date have to. */
async function isSameFile(output: FileSystemFileHandle, other: FileSpec): Promise<boolean> {
  const destination = destinations.get(other);
  if (destination) return output.isSameEntry(destination);
  if (other.kind !== "blob" || !(other.blob instanceof File) || other.blob.name !== output.name) return false;
  const existing = await output.getFile().catch(() => undefined);
  return existing?.size === other.blob.size && existing.lastModified === other.blob.lastModified;
}

/** Only a private file can be written by range without waiting, so the output is made there and then copied. */
async function prepare(output: Destination, others: readonly FileSpec[]): Promise<PendingOutput> {
  if (typeof output === "string" || output instanceof URL) {
    fail("usage", "in a browser an output must be a FileSystemFileHandle; leave it out to get the bytes");
  }
  for (const other of others) {
    if (await isSameFile(output, other)) {
      fail("usage", `writing ${output.name} would replace another file of this conversion; name another output`);
    }
  }
  const refuse = (error: unknown) => fail("io", `cannot write ${output.name}: ${messageOf(error)}`);
  const folder = await navigator.storage.getDirectory().catch(refuse);
  const handle = await folder.getFileHandle(`.ptec-${crypto.randomUUID()}.part`, { create: true }).catch(refuse);
  const spec: FileSpec = { kind: "to-private-file", handle };
  destinations.set(spec, output);
  return {
    spec,
    finish: () => copy(handle, output).catch(refuse),
    cleanUp: () => remove(folder, handle.name),
  };
}

/** The browser swaps the new contents in only when they are whole. */
async function copy(from: FileSystemFileHandle, to: FileSystemFileHandle): Promise<void> {
  const contents = await from.getFile();
  const stream = await to.createWritable();
  await stream.write(contents);
  await stream.close();
}

/** A terminated worker keeps its lock on the file for a moment. */
async function remove(folder: FileSystemDirectoryHandle, name: string, attempts = 50): Promise<void> {
  try {
    await folder.removeEntry(name);
  } catch {
    if (attempts > 0) setTimeout(() => remove(folder, name, attempts - 1), 200);
  }
}

export function browserPlatform(modules: Record<Build["simd"], URL>): Platform {
  return {
    canShareMemory: globalThis.crossOriginIsolated === true,
    coreCount: () => navigator.hardwareConcurrency || 1,
    // Streaming compilation would need the host to know the media type of .wasm.
    compile: async (simd) => WebAssembly.compile(await (await download(modules[simd])).arrayBuffer()),
    spawn: () => wrap(new Worker(new URL("./worker.js", import.meta.url), { type: "module" })),
    async locate(source, signal) {
      const blob = source instanceof Blob ? source : await download(new URL(source, location.href), signal);
      return { name: nameOf(blob), spec: { kind: "blob", blob } };
    },
    folderAt: (source) => (String(source).endsWith("/") ? new URL(source, location.href) : undefined),
    prepare,
  };
}
