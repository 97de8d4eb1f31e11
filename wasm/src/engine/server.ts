import { crashOf, messageOf } from "../errors.js";
import { Engine, type Reply } from "./engine.js";
import { bytesReader, MemoryWriter, type Reader, type Writer } from "./files.js";
import type { Port } from "./port.js";
import type { Answer, FileSpec, FromWorker, ToWorker } from "./protocol.js";
import { ThreadPool, type ThreadWorker } from "./threads.js";

export interface WorkerPlatform {
  /** Opens the kinds of file that are particular to the platform. */
  open(spec: FileSpec): Reader | Writer | Promise<Reader | Writer>;
  spawnThread(): ThreadWorker;
}

/** Serves requests one at a time; the caller waits for each answer. */
export function serveRequests(port: Port<FromWorker, ToWorker>, platform: WorkerPlatform): void {
  const threads = new ThreadPool(platform.spawnThread);
  let started: Engine | undefined;

  async function open(spec: FileSpec): Promise<Reader | Writer> {
    if (spec.kind === "bytes") return bytesReader(spec.bytes);
    return spec.kind === "to-memory" ? new MemoryWriter() : platform.open(spec);
  }

  async function answer({ module, request, files }: ToWorker): Promise<Answer> {
    started ??= await Engine.start(module, threads);
    const engine = started;
    await threads.prepare(engine, (request.threads ?? 1) - 1);

    const opened: (Reader | Writer)[] = [];
    let reply: Reply | undefined;
    try {
      for (const spec of files) opened.push(await open(spec));
    } catch (error) {
      reply = { succeeded: false, value: { code: "io", message: messageOf(error) }, buffers: [] };
    }
    const handles = opened.map((file) => engine.add(file));
    reply ??= engine.serve(
      JSON.stringify(request, (key, value) => (key === "$file" ? handles[value] : value)),
      (stage, done, total) => port.post({ progress: { stage, done, total } }),
    );
    if (!reply.succeeded) for (const handle of handles) engine.close(handle);

    const inMemory = reply.succeeded ? opened.filter((file) => file instanceof MemoryWriter) : [];
    return { ...reply, written: inMemory.map((file) => file.contents()), memoryBytes: engine.memory.buffer.byteLength };
  }

  port.listen(async (message) => {
    try {
      const result = await answer(message);
      port.post({ answer: result }, [...result.buffers, ...result.written.map((bytes) => bytes.buffer)]);
    } catch (error) {
      port.post({ crash: crashOf(error) });
    }
  });
}
