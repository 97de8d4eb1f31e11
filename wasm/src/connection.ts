// Every request runs in a worker: the caller stays responsive, and aborting can stop even an endless loop.
import { type Build, chooseBuild } from "./engine/build.js";
import type { WorkerPort } from "./engine/port.js";
import type { Answer, FileSpec, FromWorker, Progress, ToWorker } from "./engine/protocol.js";
import { errorOf, fail, type Problem } from "./errors.js";
import type { Platform } from "./platform.js";
import { inJavaScriptTerms } from "./replies.js";

/** How much a file may ask for. What is left out keeps its default. */
export interface Limits {
  /** Levels of graphs, size expressions and containers. */
  nesting?: number;
  /** In one graph. */
  nodes?: number;
  /** The dims of one tensor, at most 16. */
  rank?: number;
  /** The megabytes that one compressed entry of an archive may expand to. */
  inflation?: number;
  /** The megabytes of one tensor. */
  allocation?: number;
}

export interface CallOptions {
  limits?: Limits;
  /** Aborting stops the work at once, and rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

export type Request = ToWorker["request"] & Record<string, unknown>;
export type Result<T> = Omit<Answer, "value"> & { value: T };

/** WebAssembly memory never shrinks, so a worker that has grown beyond this is not kept for the next request. */
const LARGEST_IDLE_MEMORY = 128 << 20;

/** One worker with its engine. Requests take their turns in order. */
export class Connection {
  memoryBytes = 0;
  #terminated: Promise<unknown> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #receive: ((message: FromWorker) => void) | undefined;

  constructor(
    private readonly worker: WorkerPort<ToWorker, FromWorker>,
    private readonly module: WebAssembly.Module,
  ) {
    worker.listen((message) => this.#receive?.(message));
    worker.onFailure((crash) => (this.#receive ? this.#receive({ crash }) : this.close()));
    worker.keepAlive(false);
  }

  get isOpen(): boolean {
    return !this.#terminated;
  }

  async close(): Promise<void> {
    this.#terminated ??= this.worker.terminate();
    await this.#terminated;
  }

  send<T>(request: Request, files: FileSpec[] = [], options: CallOptions = {}): Promise<Result<T>> {
    const limits = Object.entries(options.limits ?? {}).flatMap(([name, n]) => (n === undefined ? [] : `${name}=${n}`));
    const result = this.#queue.then(() => this.#exchange({ ...request, limits }, files, options));
    this.#queue = result.catch(() => {});
    return result as Promise<Result<T>>;
  }

  async #exchange(request: Request, files: FileSpec[], { signal, onProgress }: CallOptions): Promise<Answer> {
    signal?.throwIfAborted();
    if (!this.isOpen) fail("usage", "the program was stopped in an earlier call; load it again");
    let abort = () => {};
    const answered = new Promise<Answer>((resolve, reject) => {
      abort = () => reject(signal?.reason);
      this.#receive = (message) => {
        try {
          if ("crash" in message) throw errorOf(message.crash);
          if ("answer" in message) resolve(message.answer);
          else onProgress?.(message.progress);
        } catch (error) {
          reject(error);
        }
      };
    });
    signal?.addEventListener("abort", abort);
    this.worker.keepAlive(true);
    let answer: Answer;
    try {
      const buffers = files.flatMap((file) => (file.kind === "bytes" ? [file.bytes.buffer as ArrayBuffer] : []));
      this.worker.post({ module: this.module, request, files }, buffers);
      answer = await answered;
    } catch (error) {
      this.#receive = undefined;
      await this.close();
      throw error;
    } finally {
      this.#receive = undefined;
      signal?.removeEventListener("abort", abort);
      this.worker.keepAlive(false);
    }
    this.memoryBytes = answer.memoryBytes;
    const value = inJavaScriptTerms(answer.value);
    if (!answer.succeeded) throw errorOf(value as Problem);
    return { ...answer, value };
  }
}

/** Compiles the module once, and keeps one idle connection. */
export class Connections {
  #module: Promise<WebAssembly.Module> | undefined;
  #idle: Connection | undefined;

  constructor(readonly platform: Platform) {}

  build(): Build {
    return (
      chooseBuild(this.platform) ??
      fail(
        "unsupported",
        "ptec needs WebAssembly with SIMD and exceptions; update this browser, or use Node 20 or later",
      )
    );
  }

  async acquire(): Promise<Connection> {
    this.#module ??= this.platform.compile(this.build().simd);
    const module = await this.#module.catch((error) => {
      this.#module = undefined;
      throw error;
    });
    const idle = this.#idle;
    this.#idle = undefined;
    return idle?.isOpen ? idle : new Connection(this.platform.spawn(), module);
  }

  async release(connection: Connection): Promise<void> {
    if (this.#idle?.isOpen || connection.memoryBytes > LARGEST_IDLE_MEMORY) await connection.close();
    else this.#idle = connection;
  }

  async send<T>(request: Request, files?: FileSpec[], options?: CallOptions): Promise<Result<T>> {
    const connection = await this.acquire();
    try {
      return await connection.send<T>(request, files, options);
    } finally {
      await this.release(connection);
    }
  }
}
