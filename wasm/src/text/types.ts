export interface Message {
  /** Usually "system", "user" or "assistant". */
  role: string;
  content: string;
}

/** The tokenizer and chat template that a program carries. */
export interface Tokenizer {
  /** With the special tokens that the model expects around a text. */
  encode(text: string): number[];
  /** The conversation as the model reads it, so that its reply comes next. The template also sees `variables`. */
  renderChat(messages: readonly Message[], variables?: object): string;
  encodeChat(messages: readonly Message[], variables?: object): number[];
  /** Without special tokens. */
  decode(ids: readonly number[]): string;
}
