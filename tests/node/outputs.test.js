// No command may destroy its inputs, lose one output to another, or mix old outputs with new.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { inRepository, npy, onEachBuild } from "./command_line.js";

const digits = fs.readFileSync(inRepository("examples/digits/model.pt2"));
const ONE_OUTPUT = "graph(%x: f32[1]) { %y = aten::neg(%x); return %y }";
const TWO_OUTPUTS = "graph(%x: f32[1]) { %y = aten::abs(%x); %z = aten::exp(%x); return %y, %z }";

const inside = (ptec, name) => path.join(ptec.folder, name);
const filesUnder = (ptec, name) => fs.readdirSync(inside(ptec, name), { recursive: true }).sort();

/** Ways to name a file of the scratch folder, which need not exist. */
function spellings(ptec, name) {
  fs.mkdirSync(inside(ptec, "a/b"), { recursive: true });
  fs.symlinkSync(".", inside(ptec, "here"));
  fs.symlinkSync("a/b", inside(ptec, "deep"));
  return [name, `./${name}`, inside(ptec, name), `a/../${name}`, `here/${name}`, `deep/../../${name}`];
}

/** Leaves the outputs of two calls with two outputs each in "out". */
function runEarlier(ptec) {
  ptec.succeeds("convert", ptec.write("one.ir", ONE_OUTPUT), "-o", "one.pte");
  ptec.succeeds("convert", ptec.write("two.ir", TWO_OUTPUTS), "-o", "two.pte");
  ptec.write("call/input_0.npy", npy([2]));
  ptec.succeeds("run", "two.pte", "--call", "call", "--call", "call", "--output-dir", "out");
}

onEachBuild({
  "refuses to replace the model, however it is named"(ptec) {
    ptec.write("m.pt2", digits);
    fs.symlinkSync("m.pt2", inside(ptec, "soft.pt2"));
    fs.linkSync(inside(ptec, "m.pt2"), inside(ptec, "hard.pt2"));
    const cause = /would replace the input/;
    for (const name of [...spellings(ptec, "m.pt2"), "soft.pt2", "hard.pt2"]) {
      ptec.fails(2, cause, "convert", "m.pt2", "-o", name);
    }
    ptec.fails(2, cause, "convert", "encode=soft.pt2", "-o", "m.pt2");
    ptec.fails(2, cause, "convert", "m.pt2", "-o", "a.pte", "--external-weights", "./m.pt2");
    ptec.fails(2, cause, "opt", "m.pt2", "-o", "./m.pt2");
    assert.deepEqual(ptec.read("m.pt2"), digits);
  },

  "refuses to replace calibration data"(ptec) {
    const data = ptec.write("call/input_0.npy", ptec.read(inRepository("examples/digits/call_0/input_0.npy")));
    const words = ["convert", ptec.write("m.pt2", digits), "--quantize", "int8", "--calibration", "call"];
    ptec.fails(2, /would replace the input call\/input_0.npy/, ...words, "-o", `./${data}`);
  },

  "refuses two outputs that are one file"(ptec) {
    ptec.write("m.pt2", digits);
    for (const name of spellings(ptec, "w.pte")) {
      ptec.fails(2, /are one file/, "convert", "m.pt2", "-o", "w.pte", "--external-weights", name);
    }
    ptec.succeeds("convert", "m.pt2", "-o", "/dev/null", "--external-weights", "/dev/null");
  },

  "keeps the old program when its weights cannot be written"(ptec) {
    ptec.write("a.pte", "old");
    const words = ["convert", ptec.write("m.pt2", digits), "-o", "a.pte", "--external-weights"];
    ptec.fails(1, /cannot write/, ...words, "absent/w.ptd");
    assert.equal(ptec.read("a.pte").toString(), "old");
  },

  "--output-dir loses an earlier run's outputs, and nothing else"(ptec) {
    for (const command of ["run", "bench"]) {
      runEarlier(ptec);
      const others = ["call_0/input_0.npy", "call_0/output_01.npy", "call_7/notes.txt", "call_x/output_0.npy"];
      for (const name of [...others, "call_7/output_0.npy"]) ptec.write(`out/${name}`, "x");
      const once = command === "bench" ? ["--runs", "1"] : [];
      ptec.succeeds(command, "one.pte", "--call", "call", "--output-dir", "out", ...once);
      const expected = ["call_0", "call_7", "call_x", "call_0/output_0.npy", ...others];
      assert.deepEqual(filesUnder(ptec, "out"), expected.sort());
      assert.deepEqual(ptec.readFloats("out/call_0/output_0.npy"), [-2]);
    }
  },

  "--output-dir changes nothing if it holds an input, or if one output cannot be written"(ptec) {
    runEarlier(ptec);
    fs.rmSync(inside(ptec, "out/call_1/output_0.npy"));
    fs.mkdirSync(inside(ptec, "out/call_1/output_0.npy"));
    const before = filesUnder(ptec, "out");
    for (const input of ["out/call_0/output_0.npy", "out/call_1/output_1.npy"]) {
      ptec.fails(2, /would replace the input/, "run", "one.pte", "--input", input, "--output-dir", "./out");
    }
    ptec.fails(1, /cannot write/, "run", "one.pte", "--call", "call", "--call", "call", "--output-dir", "out");
    assert.deepEqual(filesUnder(ptec, "out"), before);
    assert.deepEqual(ptec.readFloats("out/call_0/output_0.npy"), [2]);
  },
});
