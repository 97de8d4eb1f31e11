import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, inspect, verify } from "../../../build/wasm/package/lib/node/index.js";
import { load } from "../../../build/wasm/package/lib/node/runtime.js";
import { TextStream } from "../../../build/wasm/package/lib/text/text-stream.js";
import { serve } from "../../../web/server.ts";
import { checkpointFiles, START, STOP, sharding, TEMPLATE } from "../checkpoint.js";
import { assertSameBytes, emptyFolder, nativeProgram, PACKAGE } from "./support.js";

function folderOf(changes) {
  const folder = emptyFolder();
  for (const [name, contents] of Object.entries(checkpointFiles(changes))) writeFileSync(join(folder, name), contents);
  return folder;
}

async function loaded(t, changes) {
  const program = await load((await convert(checkpointFiles(changes))).bytes, { threads: 1 });
  t.after(() => program.dispose());
  return program;
}

const bytesOf = (text) => [...Buffer.from(text)];
const ENDLESS = { ignoreStop: true };
const program = await loaded({ after });

test("a checkpoint may be a path, a URL, files, or files by name", async (t) => {
  const folder = folderOf(sharding());
  const native = nativeProgram(folder, "--quantize", "int4", "--max-context", "64");
  const { server, url } = await serve(folder, {});
  t.after(() => server.close().closeAllConnections());
  const files = Object.entries(checkpointFiles()).map(([name, contents]) => new File([contents], name));
  for (const checkpoint of [folder, url, files, checkpointFiles()]) {
    const { bytes, generation } = await convert(checkpoint, { quantize: "int4", maxContext: 64 });
    assertSameBytes(bytes, native);
    assert.deepEqual(generation, { maxContext: 64, hasTokenizer: true });
  }
  assert.equal((await inspect(folder)).methods[0].inputs[0].name, "tokens");
  assert.equal((await verify(folder, nativeProgram(folder))).passed, true);
  await assert.rejects(
    convert(checkpointFiles({ ...sharding(), "model-0.safetensors": null })),
    /no model-0.safetensors/,
  );
});

test("the pieces of a generation add up to its result", async () => {
  const generation = program.generate("Hello", { maxTokens: 200, temperature: 3, ...ENDLESS });
  const pieces = await Array.fromAsync(generation);
  const { ids, text, ending, promptTokens } = await generation.result();
  assert.deepEqual([pieces.map(({ id }) => id), ending, promptTokens], [ids, "max-tokens", 5]);
  assert.equal(pieces.map((piece) => piece.text).join(""), text);
  assert.equal(text, Buffer.from(ids.filter((id) => id < 256)).toString());
});

test("streamed text never splits a character", async () => {
  const tokenizer = await program.tokenizer();
  const stream = new TextStream(tokenizer, tokenizer.encode("猫猫"));
  const pieces = [...bytesOf("é😀"), STOP, 263, ...bytesOf("a猫")].map((id) => stream.push(id));
  assert.deepEqual(pieces, ["", "é", "", "", "", "😀", "", "", "a", "", "", "猫"]);
});

test("a conversation keeps its cache, and answers as a fresh one does", async (t) => {
  const first = [{ role: "user", content: "x".repeat(150) }];
  const { promptTokens } = await program.generate(first, { maxTokens: 9 }).result();
  const second = [...first, { role: "assistant", content: "Other words" }, { role: "user", content: "And?" }];
  const kept = await program.generate(second, { maxTokens: 20 }).result();
  const fresh = await (await loaded(t)).generate(second, { maxTokens: 20 }).result();
  assert.deepEqual([kept.reusedTokens, fresh.reusedTokens], [promptTokens, 0]);
  assert.deepEqual(kept.ids, fresh.ids);
});

test("cancelling ends a generation, and leaves the program usable", async () => {
  const whole = await program.generate([9, 8], { maxTokens: 6, ...ENDLESS }).result();
  const controller = new AbortController();
  const aborted = program.generate([9, 8], { signal: controller.signal, ...ENDLESS });
  for await (const { id } of aborted) if (id === whole.ids[0]) controller.abort();
  const left = program.generate(BigInt64Array.of(9n, 8n), ENDLESS);
  for await (const _ of left) break;
  for (const { ids, ending } of [await aborted.result(), await left.result()]) {
    assert.deepEqual([ids, ending], [whole.ids.slice(0, 1), "cancelled"]);
  }
  assert.deepEqual((await program.generate([9, 8], { maxTokens: 6, ...ENDLESS }).result()).ids, whole.ids);
});

test("a generation fails once something else has used its program", async () => {
  for (const interfere of [() => program.resetState(), () => program.generate([2], { maxTokens: 1 }).result()]) {
    const generation = program.generate([1], ENDLESS);
    await generation[Symbol.asyncIterator]().next();
    await interfere();
    await assert.rejects(Array.fromAsync(generation), { code: "usage" });
    await assert.rejects(generation.result(), { code: "usage", message: /used for something else/ });
  }
});

test("a template is found in its own file too, and its refusal is an error", async (t) => {
  const windows = `\uFEFF${TEMPLATE.replaceAll("\n", "\r\n").replace("assistant", "model")}`;
  const tokenizer = await (await loaded(t, { "chat_template.jinja": windows })).tokenizer();
  const ids = tokenizer.encodeChat([{ role: "user", content: "{{ 1 }}" }], { opening: "So" });
  assert.deepEqual(ids, [START, ...bytesOf("user: {{ 1 }}"), STOP, START, ...bytesOf("model: So")]);
  await assert.rejects(program.generate([{ role: "tool", content: "" }]).result(), /no tools here/);
  await assert.rejects(program.generate([{ role: "user" }]).result(), { code: "usage" });
  await assert.rejects(program.generate("x".repeat(400)).result(), /context of 400.*maxContext/);
  const plain = await loaded(t, { "tokenizer_config.json": null });
  await assert.rejects(plain.generate([{ role: "user", content: "" }]).result(), /no chat template/);
});

test("the libraries for text are loaded only for text", () => {
  const script = `import { registerHooks } from "node:module";
registerHooks({ load(url, context, next) { if (url.includes("/libraries/")) console.log("library"); return next(url, context); } });
const { convert, load } = await import(${JSON.stringify(join(PACKAGE, "lib/node/index.js"))});
const program = await load((await convert(${JSON.stringify(folderOf())})).bytes);
for (const prompt of [[1], "a"]) console.log((await program.generate(prompt, { maxTokens: 1 }).result()).ending);`;
  const printed = execFileSync("node", ["--input-type=module", "--eval", script], { encoding: "utf8" });
  assert.equal(printed, "max-tokens\nlibrary\nlibrary\nmax-tokens\n");
});
