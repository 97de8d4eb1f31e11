// The functions that both entry points have.
import type { CallOptions, Connections, Request } from "./connection.js";
import type { ProgramDescription, Signature } from "./descriptions.js";
import type { Build } from "./engine/build.js";
import { fail } from "./errors.js";
import type { OptionsOf } from "./option-table.js";
import { optionValuesWithFiles } from "./options.js";
import type { Source } from "./platform.js";
import { Program } from "./program.js";
import { Attachments } from "./request.js";
import { type Tensor, tensorsOf } from "./tensor.js";

/** `threads` is always 1 where `build().threads` is false. */
export interface LoadOptions extends OptionsOf<"load">, Pick<CallOptions, "signal" | "limits"> {}

export interface RuntimeApi {
  /** Which WebAssembly module runs here, and why. */
  build(): Build;
  /** Loads a .pte. Call `dispose` on the program when it is no longer needed. */
  load(program: Source, options?: LoadOptions): Promise<Program>;
  /** Describes a .pte without loading its weights. */
  inspect(program: Source, options?: CallOptions): Promise<ProgramDescription>;
  /** Reads an array that `numpy.save` wrote. */
  readNpy(file: Source, options?: CallOptions): Promise<Tensor>;
}

const USEFUL_THREADS = 4;
const MAX_THREADS = 256;

/** The part of a request that loads a program. Its workers are started before the module sees the count. */
export async function loadArguments(request: "load" | "verify", options: LoadOptions, attached: Attachments) {
  const { platform } = attached;
  const wanted = options.threads ?? Math.min(platform.coreCount(), USEFUL_THREADS);
  if (!Number.isInteger(wanted) || wanted < 1 || wanted > MAX_THREADS) {
    fail("usage", `threads takes a whole number from 1 to ${MAX_THREADS}, not ${wanted}`);
  }
  const threads = platform.canShareMemory ? wanted : 1;
  return { threads, options: await optionValuesWithFiles(request, { ...options, threads }, attached) };
}

/** Sends a request that has one file, its "source". */
export async function askAbout<T>(connections: Connections, source: Source, request: Request, options: CallOptions) {
  const attached = new Attachments(connections.platform, options.signal);
  return connections.send<T>({ ...request, source: await attached.source(source) }, attached.files, options);
}

export function runtimeApi(connections: Connections): RuntimeApi {
  const { platform } = connections;
  return {
    build: () => connections.build(),

    async load(source, options = {}) {
      const attached = new Attachments(platform, options.signal);
      const request = {
        request: "load",
        program: await attached.source(source),
        ...(await loadArguments("load", options, attached)),
      };
      const connection = await connections.acquire();
      try {
        const { value } = await connection.send<Signature[]>(request, attached.files, options);
        return new Program(connections, connection, value, request.threads);
      } catch (error) {
        await connections.release(connection);
        throw error;
      }
    },

    async inspect(source, options = {}) {
      return (await askAbout<ProgramDescription>(connections, source, { request: "inspect" }, options)).value;
    },

    async readNpy(source, options = {}) {
      const request = { request: "read-npy" };
      const { value, buffers } = await askAbout<Omit<Tensor, "data">>(connections, source, request, options);
      return tensorsOf([value], buffers)[0] as Tensor;
    },
  };
}
