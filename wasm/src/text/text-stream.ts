import type { Tokenizer } from "./types.js";

const REPLACEMENT = "\uFFFD";

/**
 * Decodes tokens one at a time. A token may hold a part of a character, and its text may depend on the token before,
 * as a leading space does. So each is decoded together with the last ones that were shown.
 */
export class TextStream {
  #shown: number[];
  #held: number[] = [];

  /** `before` is the text's earlier tokens, if it is a continuation. */
  constructor(
    private readonly tokenizer: Tokenizer,
    before: readonly number[] = [],
  ) {
    // One character has at most four bytes, and so at most four tokens.
    this.#shown = before.slice(-4);
  }

  /** The whole characters that this token completes. */
  push(id: number): string {
    this.#held.push(id);
    const text = this.#heldText();
    return text === "" || text.endsWith(REPLACEMENT) ? "" : this.finish();
  }

  /** Whatever has been held back. */
  finish(): string {
    const text = this.#heldText();
    this.#shown = this.#held;
    this.#held = [];
    return text;
  }

  #heldText(): string {
    return this.tokenizer.decode([...this.#shown, ...this.#held]).slice(this.tokenizer.decode(this.#shown).length);
  }
}
