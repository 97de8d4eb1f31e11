// Gives onnxruntime-web's wasm backend the `run` and `bench` commands of ptec.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { env, InferenceSession, Tensor } from "onnxruntime-web";
import { readNpy, writeNpy } from "./npy.mjs";

// The same as in `ptec bench` and native_peer.py.
const WARM_UP_MILLISECONDS = 300;
const MIN_RUNS = 3;
const MIN_MILLISECONDS = 1000;

async function medianMilliseconds(infer) {
  const warm = performance.now() + WARM_UP_MILLISECONDS;
  while (performance.now() < warm) await infer();
  const times = [];
  const began = performance.now();
  while (times.length < MIN_RUNS || performance.now() - began < MIN_MILLISECONDS) {
    const start = performance.now();
    await infer();
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
}

const { positionals, values: options } = parseArgs({
  allowPositionals: true,
  options: {
    call: { type: "string" },
    threads: { type: "string" },
    "output-dir": { type: "string" },
    json: { type: "boolean" },
  },
});
const [command, program] = positionals;

const threads = Number(options.threads);
env.wasm.numThreads = threads;
const session = await InferenceSession.create(readFileSync(program), { executionProviders: ["wasm"] });
// Where it cannot start threads it only warns, which would flatter us.
if (env.wasm.numThreads !== threads) throw new Error(`onnxruntime-web fell back to ${env.wasm.numThreads} threads`);

const feeds = {};
for (const [i, name] of session.inputNames.entries()) {
  const { type, data, dims } = readNpy(join(options.call, `input_${i}.npy`));
  feeds[name] = new Tensor(type, data, dims);
}

let outputs;
async function infer() {
  outputs = await session.run(feeds);
}
if (command === "bench") console.log(JSON.stringify({ median_ms: await medianMilliseconds(infer) }));
else await infer();

const folder = join(options["output-dir"], "call_0");
mkdirSync(folder, { recursive: true });
for (const [i, name] of session.outputNames.entries()) writeNpy(join(folder, `output_${i}.npy`), outputs[name]);
await session.release();
