// The workers behind the threads of core/system.cpp.
import { errorOf } from "../errors.js";
import { type Exports, instantiate } from "./instance.js";
import type { Port, WorkerPort } from "./port.js";

interface Shared {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
}

interface Job {
  thread: number;
  stack: number;
  size: number;
}

export type ThreadWorker = WorkerPort<Shared | Job, "ready">;

/** Workers are made on demand, and kept for later threads. */
export class ThreadPool {
  #workers: ThreadWorker[] = [];

  constructor(private readonly spawn: () => ThreadWorker) {}

  /** A browser starts a worker only while its parent is idle, so this must come before the module asks for any. */
  async prepare(shared: Shared, count: number): Promise<void> {
    const starts: Promise<unknown>[] = [];
    while (this.#workers.length < count) {
      const worker = this.#add(shared);
      starts.push(
        new Promise((resolve, reject) => {
          worker.listen(resolve);
          worker.onFailure((problem) => reject(errorOf(problem)));
        }),
      );
    }
    await Promise.all(starts);
  }

  run(shared: Shared, slot: number, job: Job): void {
    (this.#workers[slot] ?? this.#add(shared)).post(job);
  }

  #add({ module, memory }: Shared): ThreadWorker {
    const worker = this.spawn();
    worker.post({ module, memory });
    this.#workers.push(worker);
    return worker;
  }
}

export function serveThreads(port: Port<"ready", Shared | Job>): void {
  let started: Promise<Exports>;
  port.listen(async (message) => {
    if ("module" in message) {
      started = instantiate(message.module, message.memory, {});
      await started;
      return port.post("ready");
    }
    const exports = await started;
    try {
      exports._emscripten_wasm_worker_initialize(message.stack, message.size);
      exports.runThread(message.thread);
    } catch (error) {
      exports.threadTrapped();
      throw error;
    }
  });
}
