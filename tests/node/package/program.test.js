import assert from "node:assert/strict";
import { test } from "node:test";
import { convert } from "../../../build/wasm/package/lib/node/index.js";
import * as runtime from "../../../build/wasm/package/lib/node/runtime.js";
import { assertClose, DIGITS, DIGITS_EXPECTED, DIGITS_INPUT, MODELS } from "./support.js";

const digits = (await convert(DIGITS)).bytes;
const image = await runtime.readNpy(DIGITS_INPUT);
const expected = (await runtime.readNpy(DIGITS_EXPECTED)).data;

async function loadModel(t, text, conversion = {}, options = {}) {
  const program = await runtime.load((await convert(Buffer.from(text), conversion)).bytes, options);
  t.after(() => program.dispose());
  return program;
}

test("the runtime alone gives PyTorch's answer, and has no compiler", async () => {
  const program = await runtime.load(digits);
  const [output] = await program.run([image]);
  assert.deepEqual([output.dtype, output.shape], ["float32", [1, 10]]);
  assertClose(output.data, expected);
  await program.dispose();
  await assert.rejects(program.run([image]), { code: "usage", message: /disposed/ });
  assert.equal(runtime.convert, undefined);
  await assert.rejects(runtime.load(DIGITS), runtime.FormatError);
});

test("the build says what it chose", () => {
  const { simd, threads, reason } = runtime.build();
  assert.equal(simd, process.execArgv.join().includes("without-relaxed-simd") ? "simd" : "relaxed-simd");
  assert.ok(threads);
  assert.match(reason, /SIMD/);
});

test("inputs go by position or by name, and take their shape from the signature", async (t) => {
  const program = await loadModel(t, MODELS.unbounded, { maxDim: 8 });
  const [a, b] = [Float32Array.of(1, 2, 3, 4, 5, 6), BigInt64Array.of(1n, 2n)];
  const calls = [[a, b], { b, a }, [{ data: Float64Array.from(a), shape: [3, 2] }, Int32Array.of(1, 2)]];
  for (const [output] of await Promise.all(calls.map((inputs) => program.run(inputs)))) {
    assert.deepEqual([output.name, output.shape, [...output.data]], ["difference", [3, 2], [0, 0, 2, 2, 4, 4]]);
  }
});

test("a complex tensor is an array of its parts", async (t) => {
  const swapParts = `graph(%z: c64[2]) {
    %pairs = aten::view_as_real_copy(%z)
    %swapped = aten::flip(%pairs, [1])
    %w = aten::view_as_complex_copy(%swapped)
    return %w
  }`;
  const program = await loadModel(t, swapParts);
  const [output] = await program.run([{ data: Float32Array.of(1, 2, 3, 4), dtype: "complex64" }]);
  assert.deepEqual([output.dtype, output.shape, [...output.data]], ["complex64", [2], [2, 1, 4, 3]]);
  assert.deepEqual([...(await program.run([runtime.zeros("complex128", [2])]))[0].data], [0, 0, 0, 0]);
});

test("wrong inputs are refused, and the program stays usable", async (t) => {
  const program = await loadModel(t, MODELS.unbounded, { maxDim: 2 });
  const b = BigInt64Array.of(1n, 2n);
  const refusals = [
    [[b], /2 tensors are needed/],
    [{ a: new Float32Array(2), c: b }, /no input "c"/],
    [[new Float32Array(3), b], /3 elements/],
    [[new Float32Array(6), b], /input a/],
    [[new Uint8Array(2), b], /float32/],
    [[[1, 2], b], /typed array/],
    [[{ data: new Float32Array(2), shape: [-1, 2] }, b], /whole numbers/],
    [[{ data: new Float32Array(2), dtype: "int32" }, b], /marked int32/],
  ];
  for (const [inputs, message] of refusals) await assert.rejects(program.run(inputs), { name: "InputError", message });
  assert.deepEqual([...(await program.run([new Float32Array(2), b]))[0].data], [-1, -2]);
});

test("state lasts between calls until it is reset", async (t) => {
  const program = await loadModel(t, MODELS.counter);
  const add = async (value) => (await program.run([Float32Array.of(value)]))[0].data[0];
  assert.deepEqual([await add(2), await add(3)], [2, 5]);
  await program.resetState();
  assert.equal(await add(1), 1);
});

test("several threads give the answer of one", async (t) => {
  const matrix = Float32Array.from({ length: 256 * 256 }, (_, i) => (i % 7) - 3);
  const corner = Array.from({ length: 256 }, (_, k) => matrix[255 * 256 + k] * matrix[k * 256 + 255]);
  for (const backend of ["xnnpack", "portable"]) {
    const products = [];
    for (const threads of [1, 3]) {
      const program = await loadModel(t, MODELS.product, { backend }, { threads });
      products.push((await program.run([matrix, matrix]))[0].data);
    }
    assert.deepEqual(products[1], products[0]);
    assert.equal(
      products[0].at(-1),
      corner.reduce((sum, term) => sum + term),
    );
  }
});

test("threads may allocate memory at the same time", async (t) => {
  // The FFT library allocates for every few lines.
  const spectra = `graph(%x: f32[20000, 14]) {
  %real, %imaginary = complex::_fft_r2c([%x], [1], 0, True)
  return %real as "real", %imaginary as "imaginary"
}`;
  const signals = Float32Array.from({ length: 20000 * 14 }, (_, i) => (i % 11) - 5);
  const alone = await (await loadModel(t, spectra, {}, { threads: 1 })).run([signals]);
  const program = await loadModel(t, spectra, {}, { threads: 4 });
  for (let call = 0; call < 20; ++call) assert.deepEqual(await program.run([signals]), alone);
});

test("bench times calls and operators", async () => {
  const program = await runtime.load(digits, { threads: 1 });
  const { runs, medianMs, minMs, profile } = await program.bench([image], { runs: 7 });
  await program.dispose();
  assert.equal(runs, 7);
  assert.ok(medianMs >= minMs && minMs > 0);
  assert.ok(profile.some((entry) => /conv/i.test(entry.name)));
});

test("aborting stops an endless loop", async (t) => {
  const program = await loadModel(t, MODELS.endless);
  const inputs = [Float32Array.of(1)];
  await assert.rejects(program.run(inputs, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  await assert.rejects(program.run(inputs), { code: "usage", message: /load it again/ });
});

test("a program that cannot fit in memory is refused with its size", async () => {
  const wide = (size) => `graph(%x: f32[${size}]) {\n  %y = aten::cumsum(%x, 0)\n  return %y as "y"\n}`;
  const { bytes } = await convert(Buffer.from(wide(600_000_000)));
  await assert.rejects(runtime.load(bytes), { name: "MemoryError", message: /GB/ });
  await assert.rejects(runtime.load(bytes, { maxMemory: 10e9 }), { name: "MemoryError", message: /GB/ });
  await (await runtime.load(digits)).dispose();
});

test("limits apply to the one call that they are given to", async () => {
  await assert.rejects(convert(DIGITS, { limits: { nodes: 3 } }), { message: /nodes=3/ });
  await assert.rejects(convert(DIGITS, { limits: { nodes: 0 } }), { code: "usage" });
  assert.ok((await convert(DIGITS)).bytes.length > 0);
});

test("1,000 cycles of load, run and dispose leave the heap flat", async () => {
  const heaps = [];
  for (let cycle = 0; cycle < 1000; ++cycle) {
    const program = await runtime.load(digits, { threads: cycle % 100 === 50 ? 2 : 1 });
    assertClose((await program.run([image]))[0].data, expected);
    if (cycle === 99 || cycle === 999) heaps.push(await program.memory());
    await program.dispose();
  }
  assert.equal(heaps[1].reservedBytes, heaps[0].reservedBytes);
  // The allocator's padding varies a little; a leak of one smallest block in each cycle would be over 14 KB.
  assert.ok(Math.abs(heaps[1].usedBytes - heaps[0].usedBytes) < 4096, JSON.stringify(heaps));
});
