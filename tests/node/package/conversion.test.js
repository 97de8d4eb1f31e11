import assert from "node:assert/strict";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import * as ptec from "../../../build/wasm/package/lib/node/index.js";
import { serve } from "../../../web/server.ts";
import {
  assertClose,
  assertSameBytes,
  DIGITS,
  DIGITS_EXPECTED,
  DIGITS_INPUT,
  digitsWith,
  emptyFolder,
  fileWith,
  MODELS,
  nativeProgram,
} from "./support.js";

const native = nativeProgram(DIGITS);

test("every kind of source gives the native bytes", async (t) => {
  const { server, url } = await serve(dirname(DIGITS));
  t.after(() => server.close());
  const bytes = readFileSync(DIGITS);
  const view = Buffer.concat([Buffer.alloc(3), bytes]).subarray(3);
  const sources = [
    DIGITS,
    pathToFileURL(DIGITS),
    view,
    new Uint8Array(bytes).buffer,
    new Blob([bytes]),
    `${url}model.pt2`,
  ];
  for (const source of sources) assertSameBytes((await ptec.convert(source)).bytes, native);
  assertSameBytes(view, bytes);
  await assert.rejects(ptec.convert(`${url}absent.pt2`), { code: "io", message: /absent\.pt2: .*404/ });
});

test("every backend and quantization gives the native bytes", async () => {
  const { backends, quantizations } = await ptec.choices();
  assert.deepEqual([backends[0], quantizations[0]], ["xnnpack", "none"]);
  for (const backend of backends) {
    assertSameBytes((await ptec.convert(DIGITS, { backend })).bytes, nativeProgram(DIGITS, "--backend", backend));
  }
  for (const quantize of quantizations) {
    const calibration = quantize === "int8" ? [[await ptec.readNpy(DIGITS_INPUT)]] : undefined;
    const flags = ["--quantize", quantize, ...(calibration ? ["--calibration", dirname(DIGITS_INPUT)] : [])];
    assertSameBytes((await ptec.convert(DIGITS, { quantize, calibration })).bytes, nativeProgram(DIGITS, ...flags));
  }
});

test("NNAPI's options give the native bytes", async () => {
  const nnapi = { featureLevel: 4, preference: "low-power", relaxFp16: true, layouts: { "": "nchw" } };
  const { bytes } = await ptec.convert(DIGITS, {
    backend: "nnapi",
    nnapi: { ...nnapi, outputShapes: { "": [0, 10] } },
  });
  const flags = "--nnapi-feature-level 4 --nnapi-preference low-power --nnapi-relax-fp16 --nnapi-layout nchw";
  assertSameBytes(bytes, nativeProgram(DIGITS, "--backend", "nnapi", ...flags.split(" ")));
});

test("a path is written only by a conversion that succeeds", async () => {
  const output = fileWith("model.pte", "old");
  await assert.rejects(ptec.convert(fileWith("a.ir", MODELS.unbounded), { output }), ptec.UnsupportedError);
  const controller = new AbortController();
  const stopped = ptec.convert(DIGITS, {
    output,
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await assert.rejects(stopped, { name: "AbortError" });
  await assert.rejects(ptec.convert(output, { output }), { code: "usage", message: /would replace/ });
  assert.equal(readFileSync(output, "utf8"), "old");
  assert.deepEqual(readdirSync(dirname(output)), ["model.pte"]);

  const conversion = await ptec.convert(DIGITS, { output });
  assert.equal(conversion.programBytes, native.length);
  assertSameBytes(readFileSync(output), native);
});

test("external weights are written, and loaded again", async () => {
  const externalWeights = join(emptyFolder(), "model.ptd");
  const { bytes } = await ptec.convert(DIGITS, { externalWeights });
  assert.ok(bytes.length < native.length / 2);
  await assert.rejects(ptec.load(bytes), ptec.PtecError);
  const program = await ptec.load(bytes, { data: [externalWeights] });
  const [output] = await program.run([await ptec.readNpy(DIGITS_INPUT)]);
  assertClose(output.data, (await ptec.readNpy(DIGITS_EXPECTED)).data);
  await program.dispose();
});

test("progress goes from reading to the last byte of the weights", async () => {
  const events = [];
  await ptec.convert(DIGITS, { onProgress: (event) => events.push(event) });
  assert.equal(events[0].stage, "read");
  const { stage, done, total } = events.at(-1);
  assert.deepEqual([stage, done > 0, done], ["write", true, total]);
});

test("errors have a class, a code and the next step", async () => {
  const cut = join(emptyFolder(), "cut.pt2");
  writeFileSync(cut, readFileSync(DIGITS).subarray(0, 30000));
  await assert.rejects(ptec.convert(cut), ptec.FormatError);
  await assert.rejects(ptec.convert("absent.pt2"), { name: "IoError", message: /absent\.pt2: No such file/ });
  await assert.rejects(ptec.convert(Uint8Array.of(8, 7, 0x12, 0)), { message: /ONNX.*torch\.export\.save/s });
  await assert.rejects(ptec.convert(DIGITS, { backend: "abacus" }), { code: "usage", message: /xnnpack/ });
  await assert.rejects(ptec.convert(DIGITS, { output: "/absent/a.pte" }), { code: "io", message: /\/absent\/a\.pte/ });
  await assert.rejects(ptec.convert(undefined), ptec.UsageError);
});

test("errors and advice name options as JavaScript does", async () => {
  const refusals = [
    [{ maxDim: 0 }, /^maxDim takes a whole number from 1/],
    [{ maxDim: { file: Number.NaN } }, /^maxDim takes a whole number from 1/],
    [{ requireStock: "yes" }, /^requireStock takes true or false/],
    [{ quantizeExclude: "head" }, /^quantizeExclude takes an array/],
    [{ backend: "nnapi", nnapi: { layouts: { x: "hwc" } } }, /^nnapi\.layouts takes nhwc or nchw/],
    [{ cuda: { precision: "fp16" } }, /^only backend: "cuda" takes cuda\.precision/],
    [{ backend: "cuda", quantize: "fp16" }, /use cuda\.precision: "fp16" instead of quantize$/],
  ];
  for (const [options, message] of refusals) await assert.rejects(ptec.convert(DIGITS, options), { message });
  await assert.rejects(ptec.load(native, { maxMemory: 0.5 }), { code: "usage", message: /^maxMemory takes/ });
  await assert.rejects(ptec.load(native, { maxMemory: 100 }), { code: "memory", message: /limit is 100 B/ });

  const { problem } = await ptec.inspect(fileWith("a.ir", MODELS.unbounded));
  assert.match(problem.message, /add maxDim: \{ "a:0": N \}/);
  const expected = [new Float32Array(10).fill(0.1)];
  const calls = [{ inputs: [await ptec.readNpy(DIGITS_INPUT)], expected }];
  assert.match((await ptec.verify(DIGITS, native, { calls })).outputs[0].fault, /\(tolerance\)$/);
});

test("an error in a model points at its source line", async () => {
  const error = await ptec.convert(digitsWith("aten.conv2d", "aten.conv9d")).catch((caught) => caught);
  assert.ok(error instanceof ptec.UnsupportedError);
  assert.match(error.location.file, /train\.py$/);
  assert.ok(error.location.line > 0);
});

test("inspect shows a model before and after lowering", async () => {
  const { kind, methods, problem } = await ptec.inspect(DIGITS);
  assert.deepEqual([kind, problem], ["model", undefined]);
  const [{ inputs, graph, loweredGraph }] = methods;
  assert.deepEqual(inputs[0].shape, [1, 1, 8, 8]);
  const convolution = graph.find((node) => node.name === "aten::conv2d");
  assert.deepEqual([convolution.reads, convolution.delegate], [[0], "XnnpackBackend"]);
  assert.ok(convolution.location.module && convolution.location.line > 0);
  assert.ok(graph.some((node) => node.name.includes("batch_norm")));
  assert.ok(!loweredGraph.some((node) => node.name.includes("batch_norm")));
  assert.deepEqual((await ptec.convert(DIGITS, { describe: true })).model.methods, methods);
  assert.equal((await ptec.inspect(native)).delegateCalls, 1);
});

test("inspect names unbounded dims, and takes limits for them", async () => {
  const model = fileWith("a.ir", MODELS.unbounded);
  const refused = await ptec.inspect(model);
  assert.deepEqual(refused.methods[0].unboundedDims, ["a:0"]);
  assert.equal(refused.problem.code, "unsupported");
  const [{ loweredGraph }] = (await ptec.inspect(model, { maxDim: { "a:0": 4 } })).methods;
  assert.deepEqual(loweredGraph.at(-1).results, ["float32[n, 2]"]);
});

test("an output is neither the model nor the other output, by any name", async () => {
  const model = fileWith("model.pt2", readFileSync(DIGITS));
  const folder = dirname(model);
  symlinkSync(folder, join(folder, "here"));
  const refusal = { code: "usage", message: /would replace/ };
  await assert.rejects(ptec.convert(model, { output: join(folder, "here/model.pt2") }), refusal);
  const outputs = { output: join(folder, "a.pte"), externalWeights: join(folder, "here/a.pte") };
  await assert.rejects(ptec.convert(model, outputs), refusal);
  assertSameBytes(readFileSync(model), readFileSync(DIGITS));
});

test("verify passes a program, and fails a wrong answer", async () => {
  assert.equal((await ptec.verify(DIGITS, native)).passed, true);
  const inputs = [await ptec.readNpy(DIGITS_INPUT)];
  const right = await ptec.verify(DIGITS, native, {
    calls: [{ inputs, expected: [await ptec.readNpy(DIGITS_EXPECTED)] }],
  });
  assert.deepEqual([right.passed, right.outputs[0].reference], [true, "expected"]);
  const wrong = await ptec.verify(DIGITS, native, { calls: [{ inputs, expected: [new Float32Array(10).fill(0.1)] }] });
  assert.deepEqual([wrong.passed, wrong.verdict], [false, "mismatch"]);
  assert.ok(wrong.outputs[0].largestError > 0.8);
});
