// node perplexity.mjs PROGRAM TEXT_FILE WINDOW COUNT: scores the second half of each window, as llama-perplexity does.
import { readFileSync } from "node:fs";
import { load } from "../../build/wasm/package/lib/node/runtime.js";

const [path, textFile, ...numbers] = process.argv.slice(2);
const [window, count] = numbers.map(Number);
const program = await load(path);
const ids = (await program.tokenizer()).encode(readFileSync(textFile, "utf8"));

async function logitsAfter(tokens, position) {
  const [{ data }] = await program.run([BigInt64Array.from(tokens, BigInt), BigInt64Array.of(BigInt(position))]);
  return data;
}

function surprise(logits, token) {
  const highest = logits.reduce((a, b) => Math.max(a, b));
  return highest + Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - highest), 0)) - logits[token];
}

const CHUNK = 128;
const surprises = [];
for (let first = 0; first < window * count; first += window) {
  const tokens = ids.slice(first, first + window);
  for (let i = 0; i < window / 2; i += CHUNK) await logitsAfter(tokens.slice(i, i + CHUNK), i);
  for (let i = window / 2; i < window - 1; ++i)
    surprises.push(surprise(await logitsAfter([tokens[i]], i), tokens[i + 1]));
}
console.log(Math.exp(surprises.reduce((a, b) => a + b) / surprises.length));
