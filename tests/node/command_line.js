// Runs each build's command line in a scratch folder.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { describe, it } from "node:test";
import { fileURLToPath } from "node:url";

export const inRepository = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

const BUILDS = {
  native: [inRepository("build/native/bin/ptec")],
  wasm: [process.execPath, inRepository("build/wasm/package/bin/ptec.js")],
};

const ARRAYS = { "<f4": Float32Array, "<f8": Float64Array, "<i4": Int32Array, "<i8": BigInt64Array };

export function npy(values, shape = [values.length], descr = "<f4", order = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.map((size) => `${size},`).join("")}), }`;
  const data = Buffer.from(ARRAYS[descr.replace(">", "<")].from(values, descr.endsWith("i8") ? BigInt : Number).buffer);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header.padEnd(117)}\n`, "latin1"),
    descr === ">f4" ? data.swap32() : data,
  ]);
}

class Scratch {
  constructor(command) {
    this.command = command;
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "ptec-test-"));
  }

  write(name, contents) {
    fs.mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
    fs.writeFileSync(path.join(this.folder, name), contents);
    return name;
  }

  read(name) {
    return fs.readFileSync(path.resolve(this.folder, name));
  }

  readFloats(name) {
    const bytes = this.read(name);
    return [...new Float32Array(Uint8Array.from(bytes.subarray(10 + bytes.readUInt16LE(8))).buffer)];
  }

  list() {
    return fs.readdirSync(this.folder).sort();
  }

  run(...words) {
    return spawnSync(this.command[0], [...this.command.slice(1), ...words], {
      cwd: this.folder,
      encoding: "utf8",
      timeout: 60_000,
    });
  }

  /** Gives what the command printed. */
  succeeds(...words) {
    const { status, stdout, stderr } = this.run(...words);
    assert.equal(status, 0, stderr);
    return stdout + stderr;
  }

  /** The command must also leave the folder as it was. */
  fails(expectedStatus, cause, ...words) {
    const before = this.list();
    const { status, stderr } = this.run(...words);
    assert.match(stderr, cause);
    assert.equal(status, expectedStatus);
    assert.deepEqual(this.list(), before);
  }
}

/** Defines each of `tests` for each build, or for those in $PTEC_BUILDS. */
export function onEachBuild(tests) {
  for (const build of (process.env.PTEC_BUILDS ?? "native,wasm").split(",")) {
    describe(build, () => {
      for (const [name, body] of Object.entries(tests)) {
        it(name, (t) => {
          const ptec = new Scratch(BUILDS[build]);
          t.after(() => fs.rmSync(ptec.folder, { recursive: true }));
          return body(ptec);
        });
      }
    });
  }
}
