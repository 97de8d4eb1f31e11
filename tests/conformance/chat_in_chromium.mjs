// node chat_in_chromium.mjs PROGRAM MESSAGE COUNT: prints the first COUNT tokens of the reply as JSON.
import { inChromium } from "../../tools/benchmarks/in_chromium.mjs";

async function chat({ content, maxTokens }) {
  const { load } = await import("/ptec/lib/browser/runtime.js");
  return (await load("/model")).generate([{ role: "user", content }], { maxTokens }).result();
}

const [program, content, count] = process.argv.slice(2);
console.log(JSON.stringify(await inChromium(program, chat, { content, maxTokens: Number(count) })));
