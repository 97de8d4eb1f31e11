import type { Port, WorkerPort } from "../engine/port.js";
import type { ThreadWorker } from "../engine/threads.js";
import { crashOf } from "../errors.js";
import { workerThreads } from "./builtins.js";

export function spawn<Sent, Received>(script: URL): WorkerPort<Sent, Received> {
  // Flags such as --input-type are meant for the main script, and would stop a worker.
  const worker = new (workerThreads().Worker)(script, { execArgv: [] });
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    listen: (listener) => worker.on("message", listener),
    onFailure: (listener) => worker.on("error", (error) => listener(crashOf(error))),
    keepAlive: (shouldKeep) => (shouldKeep ? worker.ref() : worker.unref()),
    terminate: () => worker.terminate(),
  };
}

export function spawnThread(): ThreadWorker {
  return spawn(new URL("./thread.js", import.meta.url));
}

export function parent<Sent, Received>(): Port<Sent, Received> {
  const port = workerThreads().parentPort;
  if (!port) throw new Error("this script runs only as a worker");
  return {
    post: (message, transfer) => port.postMessage(message, transfer),
    listen: (listener) => port.on("message", listener),
  };
}
