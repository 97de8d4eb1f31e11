// What the tests of the package and of the page share.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const PACKAGE = join(ROOT, "build/wasm/package");
export const DIGITS = join(ROOT, "examples/digits/model.pt2");
export const DIGITS_INPUT = join(ROOT, "examples/digits/call_0/input_0.npy");
export const DIGITS_EXPECTED = join(ROOT, "examples/digits/call_0/expected_0.npy");

const scratch = mkdtempSync(join(tmpdir(), "ptec-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function emptyFolder() {
  return mkdtempSync(join(scratch, "case-"));
}

export function fileWith(name, contents) {
  const path = join(emptyFolder(), name);
  writeFileSync(path, contents);
  return path;
}

/** The bytes that the native command line writes. */
export function nativeProgram(model, ...options) {
  const output = join(emptyFolder(), "native.pte");
  execFileSync(join(ROOT, "build/native/bin/ptec"), ["convert", model, "-o", output, ...options]);
  return readFileSync(output);
}

/** The example, with some text of its graph replaced by text of the same length, and the checksums to match. */
export function digitsWith(text, replacement) {
  const zip = readFileSync(DIGITS);
  const entry = zip.lastIndexOf("PK\x01\x02", zip.lastIndexOf("models/model.json"));
  const header = zip.readUInt32LE(entry + 42);
  const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
  const graph = zip.subarray(start, start + zip.readUInt32LE(entry + 24));
  graph.write(graph.toString("latin1").replaceAll(text, replacement), "latin1");
  zip.writeUInt32LE(crc32(graph), entry + 16);
  return zip;
}

export function assertSameBytes(actual, expected) {
  assert.equal(Buffer.compare(actual, expected), 0, "the bytes differ");
}

export function assertClose(actual, expected) {
  assert.equal(actual.length, expected.length);
  for (const [i, value] of expected.entries())
    assert.ok(Math.abs(actual[i] - value) < 1e-5, `${actual[i]} != ${value}`);
}

/** Models in the text IR. */
export const MODELS = {
  unbounded: `symbol n in [1..]
graph(%a: f32[n, 2], %b: i64[2]) {
  %y = aten::sub.Tensor(%a, %b)
  return %y as "difference"
}`,
  counter: `graph(%x: f32[1], state %total: f32[1] = [0]) {
  %y = aten::add.Tensor(%x, %total)
  return %y as "sum", %y into %total
}`,
  // Its one constant takes far longer to compute than a test takes to cancel.
  slowToFold: `graph(%x: f32[512, 512]) {
  %a = aten::full([512, 512], 0.002)
${Array.from({ length: 1000 }, (_, i) => `  %a${i} = aten::mm(%a${i > 0 ? i - 1 : ""}, %a)`).join("\n")}
  %y = aten::add.Tensor(%x, %a999)
  return %y as "y"
}`,
  endless: `graph(%x: f32[1]) {
  %y = ptec::while_loop([%x], []) {
    graph(%a: f32[1]) {
      %more = aten::eq.Tensor(%a, %a)
      return %more
    }
    graph(%b: f32[1]) {
      %next = aten::neg(%b)
      return %next
    }
  }
  return %y as "never"
}`,
  // Large enough to be shared between threads.
  product: `graph(%a: f32[256, 256], %b: f32[256, 256]) {
  %y = aten::mm(%a, %b)
  return %y as "product"
}`,
};

/** The path of a fresh `npm pack` tarball. */
export function packed() {
  const cwd = emptyFolder();
  return join(cwd, execFileSync("npm", ["pack", "--silent", PACKAGE], { cwd, encoding: "utf8" }).trim());
}

/** Makes a project that depends on nothing else, and returns its folder. */
export function install(dependency) {
  const cwd = emptyFolder();
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, type: "module" }));
  execFileSync("npm", ["install", "--no-audit", "--no-fund", dependency], { cwd });
  return cwd;
}
