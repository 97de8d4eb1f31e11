// The model of export.py, in $PTEC_LARGE: it converts everywhere in bounded memory, and runs natively.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../../web/server.ts";
import { DIGITS, emptyFolder, PACKAGE, ROOT } from "../node/package/support.js";

const { chromium } = createRequire(join(ROOT, "tests/browser/package.json"))("playwright-core");

const MODEL = join(process.env.PTEC_LARGE, "model.pt2");
const LARGEST_TENSOR = 30_000 * 2048 * 4;
const NATIVE = [join(ROOT, "build/native/bin/ptec")];
const NODE = [process.execPath, join(PACKAGE, "bin/ptec.js")];
const program = join(emptyFolder(), "native.pte");

function checkGrowth(t, bytes) {
  const allowed = 128e6 + 3 * LARGEST_TENSOR;
  t.diagnostic(`${Math.round(bytes / 1e6)} MB above the idle process, of ${Math.round(allowed / 1e6)} MB allowed`);
  assert.ok(bytes <= allowed);
}

function checkSameBytes(copy) {
  execFileSync("cmp", [program, copy]);
  rmSync(copy);
}

/** Node cannot tell the peak memory of a child. */
function peakOf(...command) {
  const script = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)`;
  return 1024 * Number(execFileSync("python", ["-c", script, ...command]));
}

const growthOf = (ptec, output) => peakOf(...ptec, "convert", MODEL, "-o", output) - peakOf(...ptec, "--version");

/** The resident bytes of all the processes that were started with this profile. */
function memoryOfBrowser(profile) {
  const residentOf = (process) => {
    try {
      if (!readFileSync(`/proc/${process}/cmdline`, "utf8").includes(profile)) return 0;
      return 1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${process}/status`, "utf8"))[1]);
    } catch {
      return 0; // It has just ended.
    }
  };
  return readdirSync("/proc")
    .filter(Number)
    .reduce((sum, process) => sum + residentOf(process), 0);
}

test("it converts natively, and gives PyTorch's answer", (t) => {
  assert.ok(statSync(MODEL).size >= 5e9);
  checkGrowth(t, growthOf(NATIVE, program));
  const words = ["verify", MODEL, program, "--call", join(process.env.PTEC_LARGE, "call_0")];
  t.diagnostic(execFileSync(NATIVE[0], words, { encoding: "utf8" }).trim());
});

test("it converts in Node, which refuses to load it", (t) => {
  const copy = join(emptyFolder(), "node.pte");
  checkGrowth(t, growthOf(NODE, copy));
  checkSameBytes(copy);
  const { status, stderr } = spawnSync(NODE[0], [NODE[1], "bench", program], { encoding: "utf8" });
  t.diagnostic(stderr.trim());
  assert.match(stderr, /needs at least 5\.1 GB of memory; the limit is 4\.0 GB/);
  assert.equal(status, 1);
});

test("it converts on the page", async (t) => {
  // A private window would keep the page's files in memory.
  const profile = emptyFolder();
  const options = { executablePath: process.env.PTEC_CHROMIUM, args: ["--disable-gpu"] };
  const browser = await chromium.launchPersistentContext(profile, options);
  const { server, url } = await serve(join(ROOT, "build/web"));
  t.after(() => browser.close().then(() => server.close().closeAllConnections()));
  browser.setDefaultTimeout(900_000);
  const page = await browser.newPage();
  await page.goto(url);
  await page.setInputFiles("#file", DIGITS);
  await page.waitForSelector("#verdict .good");
  await page.reload();

  const samples = [memoryOfBrowser(profile)];
  const sampler = setInterval(() => samples.push(memoryOfBrowser(profile)), 20);
  await page.setInputFiles("#file", MODEL);
  const outcome = await page.waitForSelector("a[download], [role=alert]").finally(() => clearInterval(sampler));
  assert.match(await outcome.textContent(), /^Download/);
  assert.ok(samples[0] > 0);
  checkGrowth(t, Math.max(...samples) - samples[0]);

  const [download] = await Promise.all([page.waitForEvent("download"), outcome.click()]);
  checkSameBytes(await download.path());
});
