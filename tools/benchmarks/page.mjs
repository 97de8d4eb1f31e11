// page.mjs MODEL PROGRAM: converts MODEL on the page, saves the download, unfolds the whole graph, and prints times.
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { serve } from "../../web/server.ts";

const root = resolve(import.meta.dirname, "../..");
const { chromium } = createRequire(join(root, "tests/browser/package.json"))("playwright-core");
const [model, program] = process.argv.slice(2);

const browser = await chromium.launch({ executablePath: process.env.PTEC_CHROMIUM, args: ["--disable-gpu"] });
const { server, url } = await serve(join(root, "build/web"));
const page = await browser.newPage();

async function millisecondsUntil(selector, action) {
  const start = performance.now();
  await action();
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  return performance.now() - start;
}

try {
  await page.goto(url);
  await page.evaluate(() => {
    globalThis.pauses = [0];
    const observer = new PerformanceObserver((tasks) =>
      globalThis.pauses.push(...tasks.getEntries().map((task) => task.duration)),
    );
    observer.observe({ type: "longtask" });
  });
  const convert = await millisecondsUntil("a[download]", () => page.setInputFiles("#file", model));
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("a[download]")]);
  await download.saveAs(program);
  await page.waitForSelector("#verdict .good", { timeout: 600_000 });
  const unfold = await millisecondsUntil("#graph-view:not([aria-busy])", () => page.click("#graph-unfold"));
  const boxes = await page.locator(".box").count();
  console.log(
    JSON.stringify({ convert, unfold, boxes, pause: await page.evaluate(() => Math.max(...globalThis.pauses)) }),
  );
} finally {
  await browser.close();
  server.close().closeAllConnections();
}
