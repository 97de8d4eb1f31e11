import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serve } from "../../web/server.ts";

const browser = await chromium.launch({
  executablePath: process.env.PTEC_CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** Opens `url`, and fails the test if the page throws or asks any other origin for anything. */
export async function visit(t, url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  const faults = [];
  context.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()),
  );
  context.on("weberror", (event) => faults.push(event.error().message));
  context.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export async function host(t, folder, isolated) {
  const { server, url } = await serve(folder, { isolated });
  t.after(() => server.close().closeAllConnections());
  return url;
}

export async function downloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("a[download]")]);
  return readFileSync(await download.path());
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run());
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}`),
    [],
  );
}
