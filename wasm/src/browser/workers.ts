import type { Port, WorkerPort } from "../engine/port.js";
import { crashOf, errorOf, type Problem } from "../errors.js";
import { workerAdvice } from "./advice.js";

function portOf<Sent, Received>(target: Worker): Port<Sent, Received> {
  return {
    post: (message, transfer = []) => target.postMessage(message, transfer),
    listen: (listener) => target.addEventListener("message", (event) => listener(event.data)),
  };
}

function notStarted(): Problem {
  return { code: "unsupported", message: "the script of ptec's worker could not be loaded", notes: workerAdvice() };
}

/** Callers write `new Worker(new URL(...))` out in full, because that is the form that bundlers look for. */
export function start<Sent, Received>(make: () => Worker): WorkerPort<Sent, Received> {
  let worker: Worker;
  try {
    worker = make();
  } catch {
    throw errorOf(notStarted());
  }
  return {
    ...portOf(worker),
    onFailure: (listener) =>
      worker.addEventListener("error", (event) => listener(event.message ? crashOf(event.message) : notStarted())),
    keepAlive() {},
    terminate: async () => worker.terminate(),
  };
}

export function parent<Sent, Received>(): Port<Sent, Received> {
  return portOf(globalThis as unknown as Worker);
}
