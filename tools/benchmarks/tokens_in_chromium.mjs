// node tokens_in_chromium.mjs MODEL THREADS PREFILL DECODE: tokens a second, of ptec for a .pte and wllama for a .gguf.
import { inChromium } from "./in_chromium.mjs";

async function withPtec({ threads, prompts, decode }) {
  const { load } = await import("/ptec/lib/browser/runtime.js");
  const program = await load("/model", { threads });
  let rates;
  for (const prompt of prompts) {
    const times = [performance.now()];
    const generation = program.generate(prompt, { maxTokens: decode + 1, ignoreStop: true });
    for await (const _ of generation) times.push(performance.now());
    const { promptTokens, reusedTokens } = await generation.result();
    rates = {
      promptTokens: promptTokens - reusedTokens,
      prefill_tokens_per_s: (1000 * promptTokens) / (times[1] - times[0]),
      decode_tokens_per_s: (1000 * decode) / (times.at(-1) - times[1]),
    };
  }
  return rates;
}

async function withWllama({ threads, prompts, decode }) {
  const folder = "/benchmarks/node_modules/@wllama/wllama/esm";
  const { Wllama } = await import(`${folder}/index.js`);
  const wllama = new Wllama({ default: `${folder}/wasm/wllama.wasm` }, { suppressNativeLog: true });
  wllama.setCompat(null);
  await wllama.loadModel([await (await fetch("/model")).blob()], { n_threads: threads, n_ctx: 2048, n_gpu_layers: 0 });
  let timings;
  for (const prompt of prompts) {
    ({ timings } = await wllama.createCompletion({ prompt, max_tokens: decode, temperature: 0, ignore_eos: true }));
  }
  return {
    promptTokens: timings.prompt_n,
    prefill_tokens_per_s: timings.prompt_per_second,
    decode_tokens_per_s: timings.predicted_per_second,
  };
}

const [model, ...numbers] = process.argv.slice(2);
const [threads, prefill, decode] = numbers.map(Number);
// Each word is one token. The first prompt warms up, and shares nothing with the second.
const prompts = [" one", " two"].map((word) => word.repeat(prefill));
const rates = await inChromium(model, model.endsWith(".gguf") ? withWllama : withPtec, { threads, prompts, decode });
if (rates.promptTokens !== prefill) throw new Error(`${rates.promptTokens} tokens were read, not ${prefill}`);
console.log(JSON.stringify(rates));
