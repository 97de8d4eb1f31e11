// node chat.js PROGRAM: replies to each line of the standard input, in one conversation.
import { createInterface } from "node:readline";
import { load } from "ptec/runtime";

const program = await load(process.argv[2]);
const messages = [];
for await (const line of createInterface({ input: process.stdin })) {
  messages.push({ role: "user", content: line });
  const reply = program.generate(messages, { maxTokens: 256 });
  for await (const { text } of reply) process.stdout.write(text);
  process.stdout.write("\n");
  messages.push({ role: "assistant", content: (await reply.result()).text });
}
await program.dispose();
