import type { Problem } from "../errors.js";

/** One end of the channel to a worker, the same in Node and in browsers. */
export interface Port<Sent, Received> {
  post(message: Sent, transfer?: ArrayBuffer[]): void;
  listen(listener: (message: Received) => void): void;
}

export interface WorkerPort<Sent, Received> extends Port<Sent, Received> {
  onFailure(listener: (problem: Problem) => void): void;
  /** Whether the worker keeps a Node process from exiting. */
  keepAlive(shouldKeep: boolean): void;
  terminate(): Promise<unknown>;
}
