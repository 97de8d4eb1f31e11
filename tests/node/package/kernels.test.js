// The trials of tests/unit/every_kernel.h, on the kernels of whichever WebAssembly module this engine loads.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as runtime from "../../../build/wasm/package/lib/node/runtime.js";

const TRIALS = "build/kernel-trials";

const numbered = (folder, prefix) =>
  readdirSync(folder)
    .filter((name) => name.startsWith(prefix))
    .map((_, index) => join(folder, `${prefix}${index}`));

function assertWithin(actual, expected, tolerance, where) {
  assert.deepEqual(actual.shape, expected.shape, where);
  const largest = expected.data.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
  const stray = expected.data.findIndex((wanted, i) => {
    const got = actual.data[i];
    return !Object.is(got, wanted) && !(Math.abs(got - wanted) <= tolerance * largest);
  });
  assert.equal(stray, -1, `${where}: element ${stray} is ${actual.data[stray]}, not ${expected.data[stray]}`);
}

test("every kernel gives the answers of the portable ones", async () => {
  const trials = numbered(TRIALS, "trial_");
  assert.ok(trials.length > 100, "tools/suites/js writes the trials");
  for (const trial of trials) {
    const program = await runtime.load(join(trial, "program.pte"), { threads: 2 });
    const tolerance = Number(readFileSync(join(trial, "tolerance"), "utf8"));
    for (const call of numbered(trial, "call_")) {
      const inputs = await Promise.all(numbered(call, "input_").map((stem) => runtime.readNpy(`${stem}.npy`)));
      const [output] = await program.run(inputs);
      assertWithin(output, await runtime.readNpy(join(call, "expected_0.npy")), tolerance, call);
    }
    await program.dispose();
  }
});
