// Answers core/js_tokenizer.cpp.
import { TextStream } from "./text-stream.js";
import { tokenizerOf } from "./tokenizer.js";
import type { Message, Tokenizer } from "./types.js";

type Request =
  | { action: "load"; argument: Record<string, string> }
  | { action: "encode"; argument: string }
  | { action: "encodeChat"; argument: Message[] }
  | { action: "decode"; argument: number }
  | { action: "finish"; argument: null };

let tokenizer: Tokenizer;
let stream: TextStream;

function answer({ action, argument }: Request): unknown {
  switch (action) {
    case "load":
      tokenizer = tokenizerOf(argument);
      stream = new TextStream(tokenizer);
      return null;
    case "encode": {
      const ids = tokenizer.encode(argument);
      stream = new TextStream(tokenizer, ids);
      return ids;
    }
    case "encodeChat":
      return tokenizer.encodeChat(argument);
    case "decode":
      return stream.push(argument);
    case "finish":
      return stream.finish();
  }
}

/** JSON in, JSON out. */
export function tokenize(request: string): string {
  return JSON.stringify(answer(JSON.parse(request)));
}
