// onnxruntime-web's wasm backend, in Node.
import { readFileSync } from "node:fs";
import * as onnxruntime from "onnxruntime-web";
import { main } from "./command_line.mjs";
import { loadOnnxruntime, perform } from "./runtimes.mjs";

await main(async ({ command, program, inputs, threads }) =>
  perform(command, await loadOnnxruntime(onnxruntime, readFileSync(program), inputs, threads)),
);
