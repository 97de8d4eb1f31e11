// The package as users get it: installed in a folder outside the repository.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { assertSameBytes, DIGITS, DIGITS_INPUT, install, nativeProgram, PACKAGE, packed, ROOT } from "./support.js";

const SCRIPT = `import { convert, load, readNpy } from "ptec";
const { bytes } = await convert(${JSON.stringify(DIGITS)});
const program = await load(bytes);
const [scores] = await program.run([await readNpy(${JSON.stringify(DIGITS_INPUT)})]);
const values = Array.from(scores?.data ?? [], Number);
console.log(values.indexOf(Math.max(...values)));
`;

function checkInstallation(cwd) {
  const run = (command, ...words) => execFileSync(command, words, { cwd, encoding: "utf8" });
  // The script never disposes of its program, and must exit all the same.
  assert.equal(run("node", "--input-type=module", "--eval", SCRIPT), "7\n");
  run("npx", "--no-install", "ptec", "convert", DIGITS, "-o", "digits.pte");
  assertSameBytes(readFileSync(join(cwd, "digits.pte")), nativeProgram(DIGITS));
  assert.match(run("npx", "--no-install", "ptec", "run", "digits.pte", "--input", DIGITS_INPUT), /largest: #7/);

  const folder = dirname(dirname(realpathSync(join(cwd, "node_modules/.bin/ptec"))));
  assert.match(readFileSync(join(folder, "LICENSE"), "utf8"), /the ptec authors/);
  assert.match(readFileSync(join(folder, "NOTICES.txt"), "utf8"), /XNNPACK.*Emscripten/s);

  writeFileSync(join(cwd, "script.ts"), SCRIPT);
  run(join(ROOT, "node_modules/.bin/tsc"), "--noEmit", "--strict", "--module", "nodenext", "script.ts");
}

test("the tarball works from a script, through npx and with TypeScript", () => checkInstallation(install(packed())));

test("a git URL gives a working package", { skip: !process.env.PTEC_FULL && "needs --full" }, () =>
  checkInstallation(install(`git+${pathToFileURL(ROOT)}`)),
);

test("the repository and the package offer the same entry points", () => {
  const [repository, inner] = [ROOT, PACKAGE].map((folder) => JSON.parse(readFileSync(join(folder, "package.json"))));
  const offered = ({ name, version, engines, bin, exports }) =>
    JSON.stringify({ name, version, engines, bin, exports });
  assert.equal(offered(repository).replaceAll("build/wasm/package/", ""), offered(inner));
});

test("each module stays within its size budget", (t) => {
  const names = readdirSync(join(PACKAGE, "modules"));
  assert.equal(names.length, 4);
  for (const name of names) {
    const size = gzipSync(readFileSync(join(PACKAGE, "modules", name))).length;
    t.diagnostic(`${name}: ${size} bytes gzipped`);
    assert.ok(size <= (name.startsWith("runtime") ? 800_000 : 1_500_000), `${name} is too large`);
  }
});
