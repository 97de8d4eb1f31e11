// This module and its two libraries are loaded only when there is text.
import { fail, messageOf } from "../errors.js";
import { Template } from "./libraries/jinja.js";
import { Tokenizer as Library } from "./libraries/tokenizers.js";
import type { Message, Tokenizer } from "./types.js";

type SpecialToken = string | { content: string } | null;
interface Settings extends Record<`${string}_token`, SpecialToken> {
  chat_template?: string | { name: string; template: string }[] | null;
}

function templateIn({ chat_template: given }: Settings): string | undefined {
  return Array.isArray(given) ? given.find(({ name }) => name === "default")?.template : (given ?? undefined);
}

/** A template knows them as `bos_token` and so on. */
function specialTokensIn(settings: Settings): Record<string, string> {
  const entries = Object.entries(settings).filter(([key]) => key.endsWith("_token")) as [string, SpecialToken][];
  const texts = entries.map(([key, token]) => [key, typeof token === "string" ? token : token?.content]);
  return Object.fromEntries(texts.filter(([, text]) => text !== undefined));
}

/** `files` are those of a checkpoint, by name. */
export function tokenizerOf(files: Readonly<Record<string, string>>): Tokenizer {
  const json = (name: string) => JSON.parse(files[name] ?? "{}");
  let settings: Settings;
  let library: Library;
  try {
    settings = { ...json("special_tokens_map.json"), ...json("tokenizer_config.json") };
    library = new Library(json("tokenizer.json"), settings);
  } catch (error) {
    fail("unsupported", `the program's tokenizer cannot be loaded (${messageOf(error)}); give token ids instead`);
  }
  const source = files["chat_template.jinja"] ?? templateIn(settings);
  let template: Template | undefined;

  function renderChat(messages: readonly Message[], variables: object = {}): string {
    if (source === undefined) fail("unsupported", "this model has no chat template; give it a text to continue");
    try {
      // Python's Jinja reads every kind of line ending as "\n".
      template ??= new Template(source.replace(/\r\n?/g, "\n"));
      return template.render({ ...specialTokensIn(settings), add_generation_prompt: true, ...variables, messages });
    } catch (error) {
      fail("input", `the model's chat template refuses these messages: ${messageOf(error)}`);
    }
  }

  return {
    renderChat,
    encode: (text) => library.encode(text).ids,
    encodeChat: (messages, variables) =>
      library.encode(renderChat(messages, variables), { add_special_tokens: false }).ids,
    decode(ids) {
      // A model's table is often longer than its tokenizer's.
      const known = ids.filter((id) => library.id_to_token(id) !== undefined);
      if (known.length === 0) return "";
      return library.decode(known, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
    },
  };
}
