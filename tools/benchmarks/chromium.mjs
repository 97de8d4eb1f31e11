// ptec for a .pte and onnxruntime-web for an .onnx, in a cross-origin isolated page.
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { serve } from "../../web/server.ts";
import { main } from "./command_line.mjs";

const root = resolve(import.meta.dirname, "../..");
const { chromium } = createRequire(join(root, "tests/browser/package.json"))("playwright-core");

async function inPage({ command, isOnnx, inputs, threads }) {
  const { loadOnnxruntime, loadPtec, perform } = await import("/benchmarks/runtimes.mjs");
  const [load, url] = isOnnx
    ? [loadOnnxruntime, "/benchmarks/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs"]
    : [loadPtec, "/ptec/lib/browser/runtime.js"];
  return perform(command, await load(await import(url), "/model", inputs, threads));
}

await main(async ({ program, ...call }) => {
  const site = mkdtempSync(join(tmpdir(), "ptec-bench-"));
  writeFileSync(join(site, "index.html"), "<!doctype html>");
  symlinkSync(import.meta.dirname, join(site, "benchmarks"));
  symlinkSync(join(root, "build/wasm/package"), join(site, "ptec"));
  symlinkSync(resolve(program), join(site, "model"));
  const browser = await chromium.launch({ executablePath: process.env.PTEC_CHROMIUM, args: ["--disable-gpu"] });
  const { server, url } = await serve(site);
  try {
    const page = await browser.newPage();
    await page.goto(url);
    return await page.evaluate(inPage, { ...call, isOnnx: program.endsWith(".onnx") });
  } finally {
    await browser.close();
    server.close().closeAllConnections();
    rmSync(site, { recursive: true });
  }
});
