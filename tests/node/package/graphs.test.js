import assert from "node:assert/strict";
import { test } from "node:test";
import * as ptec from "../../../build/wasm/package/lib/node/index.js";
import { assertClose, DIGITS, DIGITS_EXPECTED, DIGITS_INPUT } from "./support.js";

const floats = (shape, ...elements) => ({ shape, data: Float32Array.from(elements) });
const vector = { dtype: "float32", shape: [2] };

/** Converts a model and makes each call, giving the outputs' elements by their names. */
async function answers(model, ...calls) {
  const program = await ptec.load((await ptec.convert(model)).bytes);
  try {
    const results = [];
    for (const inputs of calls) {
      results.push(Object.fromEntries((await program.run(inputs)).map(({ name, data }) => [name, [...data]])));
    }
    return results;
  } finally {
    await program.dispose();
  }
}

test("a model is captured, transformed, lowered and run", async () => {
  const model = await ptec.trace((t) => {
    const rows = { dtype: "float32", shape: [t.dim("rows", 1, 4), 2] };
    const { x, extra } = t.input("batch", { x: rows, extra: [vector] });
    const y = x.op("linear", t.parameter("weight", floats([2, 2], 1, 2, -3, -4)), extra[0]);
    const z = t.cond(
      x.op("sum").op("gt.Scalar", 0),
      () => y.op("relu"),
      () => y.op("neg"),
    );
    return { flat: z.op("view", [`${z.size(0)} * ${z.size(-1)}`]) };
  });
  const seen = [];
  const leaky = await ptec.transform(model, ({ op, args: [x], results }, t) => {
    if (op !== "aten::relu") return undefined;
    seen.push(results[0].dtype, x.type.shape[1]);
    return x.op("maximum", x.op("mul.Tensor", t.constant(floats([2], 0.25, 0.5))));
  });
  assert.deepEqual(seen, ["float32", 2]);
  assert.ok((await ptec.convert(leaky)).delegateCalls > 0);

  const bias = floats([2], 1, 1);
  const calls = [[floats([2, 2], 1, 2, 3, 4), bias], { "batch.x": floats([1, 2], -1, 0), "batch.extra.0": bias }];
  assert.deepEqual((await answers(model, calls[0]))[0], { flat: [6, 0, 12, 0] });
  const [positive, negative] = await answers(leaky, ...calls);
  assert.deepEqual(positive, { flat: [6, -5, 12, -12] });
  assertClose(negative.flat, [0, -4]);
});

test("a buffer keeps what a map adds to it", async () => {
  const model = await ptec.trace((t) => {
    const x = t.input("x", { dtype: "float32", shape: [2, 2] });
    const largest = t.map(x, (row) => t.call("topk", [row, 1], { results: 2 })[0].op("sum"));
    return t.buffer("total", Float32Array.of(10, 20)).update("add.Tensor", largest);
  });
  const call = [floats([2, 2], 1, 2, 4, 3)];
  assert.deepEqual(await answers(model, call, call), [{ output: [12, 24] }, { output: [14, 28] }]);
});

test("a pass that makes every call again leaves an exported model's answers", async () => {
  const files = new Set();
  const same = await ptec.transform(DIGITS, ({ op, args, results, location }, t) => {
    files.add(location.file);
    return t.call(op, args, { results: results.length });
  });
  assert.ok(files.has("train.py"));
  const [{ output }] = await answers(same, [await ptec.readNpy(DIGITS_INPUT)]);
  assertClose(output, (await ptec.readNpy(DIGITS_EXPECTED)).data);
});

test("mistakes are refused with their cause", async () => {
  const refuses = (body, cause) =>
    assert.rejects(
      ptec.trace((t) => body(t.input("x", vector), t)),
      cause,
    );
  await refuses((x) => (x > 0 ? x : x.op("neg")), /cond/);
  await refuses((x) => x.op("no_such"), /aten::no_such is not supported/);
  await refuses((x) => x.op("view", ["n"]), /no dim `n`/);
  await refuses((x) => x.op("view", [3]), ptec.ShapeError);
  await refuses((x, t) => t.call("neg", [x], { results: 2 }), /gives 1 tensors, not 2/);
  await refuses(() => 3, /expected traced tensors/);

  const model = await ptec.trace((t) => t.input("x", vector).op("neg"));
  await assert.rejects(
    ptec.transform(model, ({ args: [x] }) => x.op("sum")),
    /gives \(f32\[\]\) in place of \(f32\[2\]\)/,
  );
});
