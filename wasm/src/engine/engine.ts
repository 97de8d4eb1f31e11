// The JavaScript side of core/imports.h. Everything here blocks, so it runs in a worker or in the command line.
import { messageOf } from "../errors.js";
import { createMemory } from "./build.js";
import { type Reader, textReader, type Writer } from "./files.js";
import { type Exports, instantiate } from "./instance.js";
import type { ThreadPool } from "./threads.js";

/** What only the command line needs. */
export interface System {
  open(path: string): Reader;
  create(path: string): Writer;
  entryAt(path: string): "missing" | "file" | "folder";
  identityOf(path: string): string;
  list(folder: string): string[];
  makeFolder(path: string): void;
  remove(path: string): void;
  print(stream: number, bytes: Uint8Array): void;
  /** Only `generate` has it. */
  tokenize?(request: string): string;
  coreCount(): number;
  peakMemory(): number;
}

export interface Reply {
  succeeded: boolean;
  /** The result, or the error. */
  value: unknown;
  /** The elements of the tensors in `value`, in order. */
  buffers: ArrayBuffer[];
}

export type ProgressListener = (stage: string, done: number, total: number) => void;

const ENTRIES = { missing: 0, file: 1, folder: 2 };

export class Engine {
  readonly memory = createMemory();
  #exports!: Exports;
  #files = new Map<number, Reader | Writer>();
  #nextHandle = 0;
  #lastError = "";
  #given: ArrayBuffer[] = [];
  #onProgress: ProgressListener | undefined;

  private constructor(readonly module: WebAssembly.Module) {}

  static async start(module: WebAssembly.Module, threads: ThreadPool, system?: System): Promise<Engine> {
    const engine = new Engine(module);
    const imports = { ...engine.#imports(threads), ...(system && engine.#systemImports(system)) };
    engine.#exports = await instantiate(module, engine.memory, imports);
    engine.#exports.__wasm_call_ctors();
    return engine;
  }

  /** Returns the handle that stands for `file` in a request. */
  add(file: Reader | Writer): number {
    this.#files.set(this.#nextHandle, file);
    return this.#nextHandle++;
  }

  close(handle: number): void {
    this.#files.get(handle)?.close?.();
    this.#files.delete(handle);
  }

  serve(request: string, onProgress: ProgressListener): Reply {
    this.#onProgress = onProgress;
    const succeeded = this.#exports.serve(this.add(textReader(request))) !== 0;
    const buffers = this.#given.splice(0);
    const value: unknown = JSON.parse(new TextDecoder().decode(buffers.pop()));
    return { succeeded, value, buffers: succeeded ? buffers : [] };
  }

  /** Returns the exit status. */
  commandLine(words: string[]): number {
    try {
      return this.#exports.commandLine(this.add(textReader(JSON.stringify(words))));
    } finally {
      for (const handle of this.#files.keys()) this.close(handle);
    }
  }

  /** Addresses above 2 GB arrive as negative numbers. */
  #bytes(address: number, size: number): Uint8Array {
    return new Uint8Array(this.memory.buffer, address >>> 0, size >>> 0);
  }

  #text(address: number, size: number): string {
    return new TextDecoder().decode(this.#bytes(address, size).slice());
  }

  /** Turns an exception into the negative result that the module expects. */
  #attempt(action: () => unknown): number {
    try {
      return Number(action() ?? 0);
    } catch (error) {
      this.#lastError = messageOf(error);
      return -1;
    }
  }

  #imports(threads: ThreadPool): WebAssembly.ModuleImports {
    const reader = (handle: number) => this.#files.get(handle) as Reader;
    const writer = (handle: number) => this.#files.get(handle) as Writer;
    return {
      size: (file: number) => reader(file).size,
      read: (file: number, offset: number, address: number, size: number) =>
        this.#attempt(() => reader(file).read(offset, this.#bytes(address, size))),
      write: (file: number, offset: number, address: number, size: number) =>
        this.#attempt(() => writer(file).write(offset, this.#bytes(address, size))),
      finish: (file: number) => this.#attempt(() => writer(file).finish?.()),
      commit: (file: number) => this.#attempt(() => writer(file).commit?.()),
      close: (file: number) => this.#attempt(() => this.close(file)),
      lastError: () => this.add(textReader(this.#lastError)),
      give: (address: number, size: number) => this.#given.push(this.#bytes(address, size).slice().buffer),
      progress: (address: number, size: number, done: number, total: number) =>
        this.#onProgress?.(this.#text(address, size), done, total),
      seconds: () => performance.now() / 1000,
      startThread: (slot: number, thread: number, stack: number, size: number) =>
        threads.run(this, slot, { thread, stack, size }),
    };
  }

  #systemImports(system: System): WebAssembly.ModuleImports {
    const onText = (action: (text: string) => unknown) => (address: number, size: number) =>
      this.#attempt(() => action(this.#text(address, size)));
    return {
      open: onText((path) => this.add(system.open(path))),
      create: onText((path) => this.add(system.create(path))),
      entryAt: onText((path) => ENTRIES[system.entryAt(path)]),
      identityOf: onText((path) => this.add(textReader(system.identityOf(path)))),
      list: onText((path) => this.add(textReader(system.list(path).join("/")))),
      makeFolder: onText(system.makeFolder),
      remove: onText(system.remove),
      print: (stream: number, address: number, size: number) =>
        this.#attempt(() => system.print(stream, this.#bytes(address, size))),
      tokenize: onText((request) => this.add(textReader(system.tokenize?.(request) ?? ""))),
      coreCount: system.coreCount,
      peakMemory: system.peakMemory,
    };
  }
}
