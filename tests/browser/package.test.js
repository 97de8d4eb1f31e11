// The package in a browser: in apps of Vite and webpack, with no bundler, and on hosts that hinder it.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { createServer as createOldServer } from "vite-7";
import webpack from "webpack";
import { load } from "../../build/wasm/package/lib/node/runtime.js";
import { build, createServer } from "../../web/node_modules/vite/dist/node/index.js";
import { checkpointFiles } from "../node/checkpoint.js";
import { DIGITS, DIGITS_INPUT, install, nativeProgram, packed } from "../node/package/support.js";
import { host, visit } from "./support.js";

const root = install(packed());
mkdirSync(join(root, "public"));
copyFileSync(DIGITS, join(root, "public/model.pt2"));
copyFileSync(DIGITS_INPUT, join(root, "public/input.npy"));
writeFileSync(join(root, "index.html"), '<!doctype html><script type="module" src="./main.js"></script>');
writeFileSync(
  join(root, "main.js"),
  `import { convert } from "ptec";
import { load, readNpy } from "ptec/runtime";
async function answers() {
  const program = await load((await convert("model.pt2")).bytes, { threads: 2 });
  const chat = await load((await convert("checkpoint/")).bytes);
  const reply = await chat.generate([{ role: "user", content: "Hi" }], { maxTokens: 3 }).result();
  const [{ data }] = await program.run([await readNpy("input.npy")]);
  return [data.indexOf(Math.max(...data)), reply.ids].join(" ");
}
answers().catch(String).then((value) => document.body.append(Object.assign(document.createElement("output"), { value })));`,
);
mkdirSync(join(root, "public/checkpoint"));
for (const [name, contents] of Object.entries(checkpointFiles())) {
  writeFileSync(join(root, "public/checkpoint", name), contents);
}
const chat = await load(nativeProgram(join(root, "public/checkpoint")), { threads: 1 });
const reply = await chat.generate([{ role: "user", content: "Hi" }], { maxTokens: 3 }).result();
const ANSWERS = `7 ${reply.ids}`;
const config = { root, configFile: false, logLevel: "warn" };
await build(config);

async function outputAt(t, url, options) {
  return (await visit(t, url, options)).text("output");
}

async function developmentServer(t, create, more = {}) {
  const server = await (await create({ ...config, ...more, server: { host: "127.0.0.1" } })).listen();
  t.after(() => server.close());
  return server.resolvedUrls.local[0];
}

test("a built Vite app converts, runs and chats", async (t) => {
  assert.equal(await outputAt(t, await host(t, join(root, "dist"), true)), ANSWERS);
});

test("so does Vite's development server", async (t) => {
  assert.equal(await outputAt(t, await developmentServer(t, createServer)), ANSWERS);
});

const forVite7 = { cacheDir: "node_modules/.vite-7", logLevel: "silent" };

test("with that of Vite 7, an error names a setting", async (t) => {
  assert.match(await outputAt(t, await developmentServer(t, createOldServer, forVite7)), /optimizeDeps\.exclude/);
});

test("which makes it work", async (t) => {
  const advised = { ...forVite7, optimizeDeps: { exclude: ["ptec"] } };
  assert.equal(await outputAt(t, await developmentServer(t, createOldServer, advised)), ANSWERS);
});

test("a webpack app works, and builds with no warning", async (t) => {
  const path = join(root, "webpack");
  cpSync(join(root, "public"), path, { recursive: true });
  copyFileSync(join(root, "index.html"), join(path, "index.html"));
  const settings = { mode: "production", context: root, entry: "./main.js", output: { path }, performance: false };
  const { compilation } = await promisify(webpack)({ ...settings, optimization: { minimize: false } });
  assert.deepEqual([...compilation.errors, ...compilation.warnings].map(String), []);
  assert.equal(await outputAt(t, await host(t, path, true)), ANSWERS);
});

const ISOLATION = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
const policy = (text) => () => ({ "Content-Security-Policy": text });
for (const [name, headersFor, outcome] of [
  ["isolates only the page", (path) => (path === "/" ? ISOLATION : {}), /^UnsupportedError.*Embedder-Policy/s],
  ["forgets the threads' script", (path) => (path.includes("thread") ? {} : ISOLATION), /^UnsupportedError.*Embedder/s],
  ["forbids WebAssembly", policy("default-src 'self'"), /^UnsupportedError.*add 'wasm-unsafe-eval'/],
  ["forbids workers", policy("worker-src 'none'"), /^UnsupportedError.*worker-src 'self'/s],
  ["follows that advice", policy("default-src 'self'; script-src 'self' 'wasm-unsafe-eval'"), new RegExp(ANSWERS)],
]) {
  test(`a host that ${name}`, async (t) => {
    const url = await host(t, join(root, "dist"), false, headersFor);
    assert.match(await outputAt(t, url, { breaksPolicy: true }), outcome);
  });
}

test("an isolated page whose browser shares no memory runs on one thread", async (t) => {
  const script = `delete globalThis.SharedArrayBuffer;
    const { build } = await import("/node_modules/ptec/lib/browser/index.js");
    document.body.append(Object.assign(document.createElement("output"), { value: build().reason }));`;
  writeFileSync(join(root, "unshared.html"), `<!doctype html><body><script type="module">${script}</script>`);
  assert.match(await outputAt(t, `${await host(t, root, true)}unshared.html`), /one thread/);
});
