import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { serve } from "../../web/server.ts";

const root = resolve(import.meta.dirname, "../..");
const { chromium } = createRequire(join(root, "tests/browser/package.json"))("playwright-core");

/** Calls `inPage(argument)` in a cross-origin isolated page, whose site has /model, /ptec and /benchmarks. */
export async function inChromium(model, inPage, argument) {
  const site = mkdtempSync(join(tmpdir(), "ptec-bench-"));
  writeFileSync(join(site, "index.html"), "<!doctype html>");
  symlinkSync(import.meta.dirname, join(site, "benchmarks"));
  symlinkSync(join(root, "build/wasm/package"), join(site, "ptec"));
  symlinkSync(resolve(model), join(site, "model"));
  const browser = await chromium.launch({ executablePath: process.env.PTEC_CHROMIUM, args: ["--disable-gpu"] });
  const { server, url } = await serve(site);
  try {
    const page = await browser.newPage();
    // No contestant may fetch anything from elsewhere.
    await page.route(
      (address) => address.origin !== new URL(url).origin,
      (route) => route.abort(),
    );
    await page.goto(url);
    return await page.evaluate(inPage, argument);
  } finally {
    await browser.close();
    server.close().closeAllConnections();
    rmSync(site, { recursive: true });
  }
}
