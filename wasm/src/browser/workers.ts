import type { Port, WorkerPort } from "../engine/port.js";

function portOf<Sent, Received>(target: Worker): Port<Sent, Received> {
  return {
    post: (message, transfer = []) => target.postMessage(message, transfer),
    listen: (listener) => target.addEventListener("message", (event) => listener(event.data)),
  };
}

/** Callers write `new Worker(new URL(...))` out in full, because that is the form that bundlers look for. */
export function wrap<Sent, Received>(worker: Worker): WorkerPort<Sent, Received> {
  return {
    ...portOf(worker),
    onFailure: (listener) =>
      worker.addEventListener("error", (event) => listener(event.message || "its script could not be loaded")),
    keepAlive() {},
    terminate: async () => worker.terminate(),
  };
}

export function parent<Sent, Received>(): Port<Sent, Received> {
  return portOf(globalThis as unknown as Worker);
}
