// The `run` and `bench` commands of ptec, for the JavaScript contestants.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readNpy, writeNpy } from "./npy.mjs";

/** `contestant` takes { command, program, inputs, threads }, and gives what `perform` does. */
export async function main(contestant) {
  const text = { type: "string" };
  const { positionals, values: options } = parseArgs({
    allowPositionals: true,
    options: { call: text, threads: text, "output-dir": text, json: { type: "boolean" } },
  });
  const [command, program] = positionals;
  const inputs = [];
  const next = () => join(options.call, `input_${inputs.length}.npy`);
  while (existsSync(next())) inputs.push(readNpy(next()));

  const { outputs, median } = await contestant({ command, program, inputs, threads: Number(options.threads) });
  const folder = join(options["output-dir"], "call_0");
  mkdirSync(folder, { recursive: true });
  for (const [i, output] of outputs.entries()) writeNpy(join(folder, `output_${i}.npy`), output);
  if (command === "bench") console.log(JSON.stringify({ median_ms: median }));
}
