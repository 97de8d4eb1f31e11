// ptec for a .pte and onnxruntime-web for an .onnx, in a cross-origin isolated page.
import { main } from "./command_line.mjs";
import { inChromium } from "./in_chromium.mjs";

async function inPage({ command, isOnnx, inputs, threads }) {
  const { loadOnnxruntime, loadPtec, perform } = await import("/benchmarks/runtimes.mjs");
  const [load, url] = isOnnx
    ? [loadOnnxruntime, "/benchmarks/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs"]
    : [loadPtec, "/ptec/lib/browser/runtime.js"];
  return perform(command, await load(await import(url), "/model", inputs, threads));
}

await main(({ program, ...call }) => inChromium(program, inPage, { ...call, isOnnx: program.endsWith(".onnx") }));
