import type { Build } from "../engine/build.js";
import type { FileSpec } from "../engine/protocol.js";
import { fail, messageOf } from "../errors.js";
import { type Destination, download, nameOf, type PendingOutput, type Platform } from "../platform.js";
import { POLICY_ADVICE, VITE_ADVICE } from "./advice.js";
import { start } from "./workers.js";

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

/** Only a private file can be written by range without waiting, so the output is made there and then delivered. */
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
  const name = `.ptec-${crypto.randomUUID()}.part`;
  const handle = await folder.getFileHandle(name, { create: true }).catch(refuse);
  const spec: FileSpec = { kind: "to-private-file", name };
  destinations.set(spec, output);
  return {
    spec,
    finish: () => deliver(folder, handle, output).catch(refuse),
    cleanUp: () => remove(folder, name),
  };
}

interface MovableHandle extends FileSystemFileHandle {
  move(folder: FileSystemDirectoryHandle, name: string): Promise<void>;
}

/** A private destination is replaced by a move, which needs no further room, and no `createWritable` in Safari. */
async function deliver(root: FileSystemDirectoryHandle, made: FileSystemFileHandle, to: FileSystemFileHandle) {
  const path = await root.resolve(to);
  if (path) {
    let folder = root;
    for (const name of path.slice(0, -1)) folder = await folder.getDirectoryHandle(name);
    return (made as MovableHandle).move(folder, to.name);
  }
  // The browser swaps the new contents in only when they are whole.
  const stream = await to.createWritable();
  await stream.write(await made.getFile());
  await stream.close();
}

/** A terminated worker keeps its lock on the file for a moment. */
async function remove(folder: FileSystemDirectoryHandle, name: string, attempts = 50): Promise<void> {
  try {
    await folder.removeEntry(name);
  } catch (error) {
    const wasMoved = error instanceof DOMException && error.name === "NotFoundError";
    if (!wasMoved && attempts > 0) setTimeout(() => remove(folder, name, attempts - 1), 200);
  }
}

const EMPTY_MODULE = Uint8Array.of(0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

async function compile(url: URL): Promise<WebAssembly.Module> {
  // A policy stops some browsers from compiling, and others only from instantiating.
  await WebAssembly.instantiate(EMPTY_MODULE).catch(() => fail("unsupported", POLICY_ADVICE));
  // Streaming compilation would need the host to know the media type of .wasm.
  const bytes = await (await download(url)).arrayBuffer();
  return WebAssembly.compile(bytes).catch((error) =>
    fail("io", `${url} cannot be compiled (${messageOf(error)}); check that the server has that file. ${VITE_ADVICE}`),
  );
}

export function browserPlatform(modules: Record<Build["simd"], URL>): Platform {
  return {
    // WebKitGTK isolates a page, and still shares nothing.
    canShareMemory: globalThis.crossOriginIsolated === true && "SharedArrayBuffer" in globalThis,
    coreCount: () => navigator.hardwareConcurrency || 1,
    compile: (simd) => compile(modules[simd]),
    spawn: () => start(() => new Worker(new URL("./worker.js", import.meta.url), { type: "module" })),
    async locate(source, signal) {
      const blob = source instanceof Blob ? source : await download(new URL(source, location.href), signal);
      return { name: nameOf(blob), spec: { kind: "blob", blob } };
    },
    folderAt: (source) => (String(source).endsWith("/") ? new URL(source, location.href) : undefined),
    prepare,
  };
}
