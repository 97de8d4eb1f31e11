// node tokenize.mjs PROGRAM: reads { texts, chats } as JSON, and prints what the program's tokenizer makes of them.
import { json } from "node:stream/consumers";
import { load } from "../../build/wasm/package/lib/node/runtime.js";
import { TextStream } from "../../build/wasm/package/lib/text/text-stream.js";

const { texts, chats } = await json(process.stdin);
const tokenizer = await (await load(process.argv[2], { threads: 1 })).tokenizer();

function streamed(ids) {
  const stream = new TextStream(tokenizer);
  return ids.map((id) => stream.push(id)).join("") + stream.finish();
}

const ids = texts.map((text) => tokenizer.encode(text));
const answers = {
  ids,
  streamed: ids.map(streamed),
  rendered: chats.map((messages) => tokenizer.renderChat(messages)),
  chat_ids: chats.map((messages) => tokenizer.encodeChat(messages)),
};
console.log(JSON.stringify(answers));
