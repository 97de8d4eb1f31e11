/// <reference lib="esnext.disposable" preserve="true" />
import type { CallOptions, Connection, Connections, Request } from "./connection.js";
import type { Signature } from "./descriptions.js";
import { fail } from "./errors.js";
import { type GenerateOptions, type Generating, Generation, type Prompt } from "./generation.js";
import type { SourceLocation } from "./location.js";
import type { OptionsOf } from "./option-table.js";
import { optionValues } from "./options.js";
import { Attachments } from "./request.js";
import { type Inputs, type NamedTensor, tensorsOf } from "./tensor.js";
import type { Tokenizer } from "./text/types.js";

export interface RunOptions extends OptionsOf<"run">, Pick<CallOptions, "signal" | "limits"> {}
export interface BenchOptions extends OptionsOf<"bench">, Pick<CallOptions, "signal" | "limits"> {}

export interface ProfileEntry {
  instruction: number;
  /** Of a kernel, or of an operator inside a delegate. */
  name: string;
  shape: number[];
  ms: number;
  location?: SourceLocation;
}

export interface Timing {
  medianMs: number;
  minMs: number;
  runs: number;
  /** In the order of the program, for one call. */
  profile: ProfileEntry[];
}

/** A loaded program. Calls take their turns in order. Aborting one that has started disposes of the program. */
export class Program {
  #connection: Connection | undefined;
  #tokenizer: Promise<Tokenizer> | undefined;

  constructor(
    private readonly connections: Connections,
    connection: Connection,
    readonly methods: readonly Signature[],
    /** How many it runs on. */
    readonly threads: number,
  ) {
    this.#connection = connection;
  }

  /** Resolves to the outputs in order. Inputs are copied at once, and the outputs are the caller's to keep. */
  async run(inputs: Inputs, options: RunOptions = {}): Promise<NamedTensor[]> {
    const { value, buffers } = await this.#call<Omit<NamedTensor, "data">[]>("run", inputs, options);
    return tensorsOf(value, buffers);
  }

  /** For a language model. It keeps its cache, and reads only the part of a prompt that differs from the last text. */
  generate(prompt: Prompt, options: GenerateOptions = {}): Generation {
    const program: Generating = {
      send: async <T>(request: Request) => (await this.#open().send<T>(request)).value,
      tokenizer: () => this.tokenizer(),
    };
    return new Generation(program, prompt, options);
  }

  /** A language model's tokenizer and chat template. The first use loads the libraries for text. */
  tokenizer(): Promise<Tokenizer> {
    this.#tokenizer ??= this.#loadTokenizer();
    return this.#tokenizer;
  }

  /** Times `runs` calls, or at least a second of them, and then each operator. It resets the state. */
  async bench(inputs: Inputs, options: BenchOptions = {}): Promise<Timing> {
    return (await this.#call<Timing>("bench", inputs, options)).value;
  }

  /** Gives every mutable buffer the value that it had when the program was loaded. */
  async resetState(): Promise<void> {
    await this.#open().send({ request: "reset" });
  }

  /** The bytes of WebAssembly memory that are allocated, and that have been taken from the system. */
  async memory(): Promise<{ usedBytes: number; reservedBytes: number }> {
    const { value, memoryBytes } = await this.#open().send<number>({ request: "heap" });
    return { usedBytes: value, reservedBytes: memoryBytes };
  }

  /** Frees the program once its pending calls have finished. */
  async dispose(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    if (!connection) return;
    await connection.send({ request: "unload" }).catch(() => connection.close());
    await this.connections.release(connection);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  async #loadTokenizer(): Promise<Tokenizer> {
    const { value: names, buffers } = await this.#open().send<string[]>({ request: "text-files" });
    if (names.length === 0) {
      fail("unsupported", "the program has no tokenizer; give token ids, or convert it with its tokenizer.json");
    }
    const { tokenizerOf } = await import("./text/tokenizer.js");
    return tokenizerOf(Object.fromEntries(names.map((name, i) => [name, new TextDecoder().decode(buffers[i])])));
  }

  #open(): Connection {
    return this.#connection ?? fail("usage", "the program has been disposed of; load it again");
  }

  #call<T>(name: "run" | "bench", inputs: Inputs, options: RunOptions) {
    const attached = new Attachments(this.connections.platform);
    const request = { request: name, options: optionValues(name, options), inputs: attached.inputs(inputs) };
    return this.#open().send<T>(request, attached.files, options);
  }
}
