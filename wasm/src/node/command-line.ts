import { chooseBuild } from "../engine/build.js";
import { Engine, type System } from "../engine/engine.js";
import type { Writer } from "../engine/files.js";
import { ThreadPool } from "../engine/threads.js";
import { fs, os } from "./builtins.js";
import {
  attempt,
  createFile,
  destinationOf,
  discard,
  finish,
  identityOf,
  openFile,
  remove,
  statusOf,
} from "./files.js";
import { spawnThread } from "./workers.js";

/** Node's streams would hold the text back until the command ends. A full pipe may answer "try again". */
function print(stream: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += fs.writeSync(stream, bytes, done);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function create(path: string): Writer {
  const destination = destinationOf(path);
  const file = createFile(destination);
  return {
    write: file.write,
    finish: file.finish,
    commit() {
      file.commit();
      finish(destination);
    },
    close() {
      file.close();
      discard(destination);
    },
  };
}

const system: System = {
  open: openFile,
  create,
  identityOf,
  remove,
  entryAt(path) {
    const status = statusOf(path);
    if (!status) return "missing";
    return status.isDirectory() ? "folder" : "file";
  },
  list: (folder) => attempt("list", folder, () => fs.readdirSync(folder)),
  makeFolder: (path) => void attempt("make the folder", path, () => fs.mkdirSync(path, { recursive: true })),
  print: (stream, bytes) => attempt("write to", "standard output", () => print(stream, bytes)),
  coreCount: () => os().availableParallelism(),
  peakMemory: () => process.resourceUsage().maxRSS * 1024,
};

/** Runs `ptec` on this thread, and returns its exit status. */
export async function runCommandLine(words: string[]): Promise<number> {
  try {
    const simd = chooseBuild({ canShareMemory: true })?.simd ?? "simd";
    const module = new WebAssembly.Module(fs.readFileSync(new URL(`../../modules/ptec-${simd}.wasm`, import.meta.url)));
    const text = words[0] === "generate" ? await import("../text/for-command-line.js") : {};
    return (await Engine.start(module, new ThreadPool(spawnThread), { ...system, ...text })).commandLine(words);
  } catch (error) {
    fs.writeSync(2, `error: ${error}\n  This is a fault in ptec; please report it with the model.\n`);
    return 1;
  }
}
