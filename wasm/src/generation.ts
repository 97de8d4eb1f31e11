import { fail } from "./errors.js";
import type { OptionsOf } from "./option-table.js";
import { optionValues } from "./options.js";
import { TextStream } from "./text/text-stream.js";
import type { Message, Tokenizer } from "./text/types.js";

/** A text to continue, a conversation to reply to, or token ids to continue. */
export type Prompt = string | readonly Message[] | ArrayLike<number> | ArrayLike<bigint>;
export type Ending = "stop" | "max-tokens" | "context-full" | "cancelled";

export interface GenerateOptions extends OptionsOf<"generate"> {
  /** Aborting ends the generation as "cancelled". The program stays loaded, with its cache. */
  signal?: AbortSignal;
  /** For the chat template, such as `{ enable_thinking: false }`. */
  templateVariables?: object;
}

export interface Piece {
  id: number;
  /** The whole characters that this token completes, which may be none. It is empty if the prompt was ids. */
  text: string;
}

export interface GenerationResult {
  /** The new tokens, with the stop token if there was one. */
  ids: number[];
  text: string;
  ending: Ending;
  /** How many tokens the prompt had, and how many of those were in the cache already. */
  promptTokens: number;
  reusedTokens: number;
}

/** What a generation needs of its program. */
export interface Generating {
  send<T>(request: { request: string } & Record<string, unknown>): Promise<T>;
  tokenizer(): Promise<Tokenizer>;
}

function isMessage(item: unknown): item is Message {
  return typeof (item as Message | undefined)?.role === "string" && typeof (item as Message).content === "string";
}

async function encode(prompt: Prompt, program: Generating, variables?: object) {
  if (typeof prompt === "string") {
    const tokenizer = await program.tokenizer();
    const ids = tokenizer.encode(prompt);
    return { ids, stream: new TextStream(tokenizer, ids) };
  }
  const items = Array.from<unknown>(prompt ?? []);
  if (items.every((item) => Number.isSafeInteger(item) || typeof item === "bigint")) return { ids: items.map(Number) };
  if (!items.every(isMessage)) fail("usage", "a prompt is a string, an array of { role, content }, or token ids");
  const tokenizer = await program.tokenizer();
  return { ids: tokenizer.encodeChat(items, variables), stream: new TextStream(tokenizer) };
}

/** Loop over it with `for await`, or ask for its `result`. The model runs only while one of them waits. */
export class Generation implements AsyncIterable<Piece> {
  // Leaving a loop early leaves this ending in place.
  readonly #result: GenerationResult = { ids: [], text: "", ending: "cancelled", promptTokens: 0, reusedTokens: 0 };
  readonly #pieces: AsyncGenerator<Piece>;
  #failure: { error: unknown } | undefined;

  constructor(program: Generating, prompt: Prompt, options: GenerateOptions) {
    this.#pieces = this.#rememberingFailure(this.#generate(program, prompt, options));
  }

  [Symbol.asyncIterator](): AsyncIterator<Piece> {
    return this.#pieces;
  }

  /** Generates whatever is left, and gives all of it. */
  async result(): Promise<GenerationResult> {
    while (!(await this.#pieces.next()).done);
    if (this.#failure) throw this.#failure.error;
    return this.#result;
  }

  async *#rememberingFailure(pieces: AsyncGenerator<Piece>): AsyncGenerator<Piece> {
    try {
      yield* pieces;
    } catch (error) {
      this.#failure = { error };
      throw error;
    }
  }

  async *#generate(program: Generating, prompt: Prompt, options: GenerateOptions): AsyncGenerator<Piece> {
    const result = this.#result;
    const { ids, stream } = await encode(prompt, program, options.templateVariables);
    const started = await program.send<{ generation: number; reusedTokens: number }>({
      request: "start-generation",
      ids,
      options: optionValues("generate", options),
    });
    result.promptTokens = ids.length;
    result.reusedTokens = started.reusedTokens;
    while (!options.signal?.aborted) {
      // Each step is one call of the model: a piece of the prompt, or a token.
      const { id, ending } = await program.send<{ id?: number; ending?: Ending }>({
        request: "step-generation",
        generation: started.generation,
      });
      if (ending) result.ending = ending;
      if (id !== undefined) {
        const text = stream ? stream.push(id) + (ending ? stream.finish() : "") : "";
        result.ids.push(id);
        result.text += text;
        yield { id, text };
      }
      if (ending) return;
    }
  }
}
