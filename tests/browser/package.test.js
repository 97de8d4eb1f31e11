// The package in a browser: in a Vite app, and with no bundler at all.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "../../build/wasm/package/lib/node/runtime.js";
import { build, createServer } from "../../web/node_modules/vite/dist/node/index.js";
import { checkpointFiles } from "../node/checkpoint.js";
import { assertSameBytes, DIGITS, DIGITS_INPUT, install, nativeProgram, packed } from "../node/package/support.js";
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
const program = await load((await convert("model.pt2")).bytes);
const chat = await load((await convert("checkpoint/")).bytes);
const reply = await chat.generate([{ role: "user", content: "Hi" }], { maxTokens: 3 }).result();
document.title = reply.ids.join();
const [{ data }] = await program.run([await readNpy("input.npy")]);
document.body.append(Object.assign(document.createElement("output"), { value: data.indexOf(Math.max(...data)) }));`,
);
mkdirSync(join(root, "public/checkpoint"));
for (const [name, contents] of Object.entries(checkpointFiles())) {
  writeFileSync(join(root, "public/checkpoint", name), contents);
}
const chat = await load(nativeProgram(join(root, "public/checkpoint")), { threads: 1 });
const reply = await chat.generate([{ role: "user", content: "Hi" }], { maxTokens: 3 }).result();
const config = { root, configFile: false, logLevel: "warn" };

test("a built Vite app converts and runs a model", async (t) => {
  await build(config);
  const page = await visit(t, await host(t, join(root, "dist"), true));
  assert.equal(await page.textContent("output"), "7");
  assert.equal(await page.title(), reply.ids.join());
});

test("so does Vite's development server", async (t) => {
  const server = await (await createServer({ ...config, server: { host: "127.0.0.1" } })).listen();
  t.after(() => server.close());
  const page = await visit(t, server.resolvedUrls.local[0]);
  assert.equal(await page.textContent("output"), "7");
  assert.equal(await page.title(), reply.ids.join());
});

test("without a bundler, a program is streamed to a private file, which a failure leaves whole", async (t) => {
  writeFileSync(join(root, "blank.html"), "<!doctype html>");
  const page = await visit(t, `${await host(t, root, false)}blank.html`);
  const { bytes, code, clashes, names } = await page.evaluate(async () => {
    const { convert } = await import("/node_modules/ptec/lib/browser/index.js");
    const folder = await navigator.storage.getDirectory();
    const output = await folder.getFileHandle("model.pte", { create: true });
    await convert("public/model.pt2", { output });
    const { code } = await convert("public/input.npy", { output }).catch((error) => error);
    const again = await folder.getFileHandle("model.pte");
    const clashes = [
      await convert("public/model.pt2", { output, externalWeights: again }).catch((error) => error.code),
      await convert(await again.getFile(), { output }).catch((error) => error.code),
    ];
    const bytes = new Uint8Array(await (await output.getFile()).arrayBuffer());
    return { bytes, code, clashes, names: await Array.fromAsync(folder.keys()) };
  });
  assertSameBytes(bytes, nativeProgram(DIGITS));
  assert.deepEqual([code, clashes, names], ["format", ["usage", "usage"], ["model.pte"]]);
});
