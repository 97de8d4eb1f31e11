// The arrays that a program is called with.
import assert from "node:assert/strict";
import { zip } from "./archive.js";
import { npy, onEachBuild } from "./command_line.js";

/** Gives the words that run it. */
function converted(ptec, inputs, call) {
  ptec.succeeds("convert", ptec.write("m.ir", `graph(${inputs}) { %y = aten::${call}; return %y }`), "-o", "a.pte");
  return ["run", "a.pte", "--output-dir", "out"];
}

/** Versions 2 and 3 give the header's length in four bytes. */
function inVersion(version, array) {
  return Buffer.concat([
    array.subarray(0, 6),
    Buffer.of(version, 0),
    array.subarray(8, 10),
    Buffer.of(0, 0),
    array.subarray(10),
  ]);
}

const OUTPUT = "out/call_0/output_0.npy";

onEachBuild({
  "checks and adapts inputs"(ptec) {
    ptec.succeeds(
      "convert",
      ptec.write("m.ir", "graph(%x: f32[2, 3]) { %y = aten::neg(%x); return %y }"),
      "-o",
      "a.pte",
    );
    const values = [1, 2, 3, 4, 5, 6];
    for (const array of [
      npy(values, [2, 3], "<f8"),
      npy(values, [2, 3], ">f4"),
      npy([1, 4, 2, 5, 3, 6], [2, 3], "<f4", "True"),
      inVersion(2, npy(values, [2, 3])),
      inVersion(3, npy(values, [2, 3])),
    ]) {
      ptec.succeeds("run", "a.pte", "--input", ptec.write("x.npy", array), "--output-dir", "out");
      assert.deepEqual(ptec.readFloats("out/call_0/output_0.npy"), [-1, -2, -3, -4, -5, -6]);
    }
    ptec.fails(
      1,
      /input x .*dim 0 must be 2, not 3/,
      "run",
      "a.pte",
      "--input",
      ptec.write("x.npy", npy(values, [3, 2])),
      "--output-dir",
      "new",
    );
    ptec.fails(1, /input x [\s\S]*int64/, "run", "a.pte", "--input", ptec.write("x.npy", npy(values, [2, 3], "<i8")));
    ptec.fails(1, /1 input/, "run", "a.pte");
    ptec.fails(
      1,
      /cut short|damaged/,
      "run",
      ptec.write("b.pte", ptec.read("a.pte").subarray(0, 200)),
      "--input",
      "x.npy",
    );
  },

  "takes an .npz by name, and widens int32 with a note"(ptec) {
    const run = converted(ptec, "%table: f32[3], %ids: i64[2]", "index_select(%table, 0, %ids)");
    const arrays = [
      ["ids.npy", npy([2, 0], [2], "<i4")],
      ["table.npy", npy([5, 6, 7])],
    ];
    ptec.write("in.npz", zip(new Map(arrays), { deflate: true }));
    assert.match(ptec.succeeds(...run, "--input", "in.npz"), /ids was converted from int32 to int64/);
    assert.deepEqual(ptec.readFloats(OUTPUT), [7, 5]);
    ptec.fails(1, /table is missing/, ...run, "--input", ptec.write("in.npz", zip(new Map(arrays.slice(0, 1)))));
  },

  "refuses an image in the wrong layout, and a number that does not fit"(ptec) {
    const run = [...converted(ptec, "%x: f32[1, 3, 2, 2]", "neg(%x)"), "--input"];
    ptec.fails(1, /looks like NHWC/, ...run, ptec.write("x.npy", npy(new Array(12).fill(1), [1, 2, 2, 3])));
    ptec.fails(1, /does not fit/, ...run, ptec.write("x.npy", npy(new Array(12).fill(1e300), [1, 3, 2, 2], "<f8")));
  },

  "checks indices and divisors"(ptec) {
    const longs = (...values) => ["--input", ptec.write(`${values.join("_")}.npy`, npy(values, [2], "<i8"))];
    let run = converted(ptec, "%a: i64[2], %b: i64[2]", "gather(%a, 0, %b)");
    // The second would be in range if it were cut to WebAssembly's 32 bits.
    for (const index of [2, 2 ** 32])
      ptec.fails(1, new RegExp(`index ${index} `), ...run, ...longs(1, 2), ...longs(0, index));
    run = converted(ptec, "%a: i64[2], %b: i64[2]", "floor_divide(%a, %b)");
    ptec.fails(1, /by zero/, ...run, ...longs(1, 2), ...longs(1, 0));
  },
});
