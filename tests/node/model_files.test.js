// Variants of a model's file, damage to it, and conversions that are cut off.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { setTimeout } from "node:timers/promises";
import { unzip, withProgram, zip } from "./archive.js";
import { inRepository, npy, onEachBuild } from "./command_line.js";

const DIGITS = inRepository("examples/digits/model.pt2");
const digits = fs.readFileSync(DIGITS);

function nestedBranches(depth) {
  const leaf = "graph(%p: bool[1], %x: f32[1]) { %y = aten::neg(%x); return %y }";
  if (depth === 0) return leaf;
  return `graph(%p: bool[1], %x: f32[1]) { %y = ptec::cond(%p, [%p, %x]) { ${nestedBranches(depth - 1)} ${leaf} } return %y }`;
}

// Its weight is computed only when it is written.
const SLOW_TO_WRITE = `graph(%x: f32[512, 512]) {
  %a0 = aten::full([512, 512], 0.002)
  ${Array.from({ length: 60 }, (_, i) => `%a${i + 1} = aten::mm(%a${i}, %a0)`).join("\n")}
  %y = aten::add.Tensor(%x, %a60)
  return %y
}`;

/** Whether the process has a file in the folder open, other than its model. It throws once the process has ended. */
function isWriting({ pid }, folder) {
  return fs.readdirSync(`/proc/${pid}/fd`).some((descriptor) => {
    try {
      const file = fs.readlinkSync(`/proc/${pid}/fd/${descriptor}`);
      return file.startsWith(`${fs.realpathSync(folder)}/`) && !file.endsWith(".ir");
    } catch {
      return false; // It has just been closed.
    }
  });
}

onEachBuild({
  "gives the same bytes for ordinary variants of an archive"(ptec) {
    const entries = unzip(digits);
    const moved = [...entries].map(([name, contents]) => [name.replace(/^[^/]*/, "outer/my modèle"), contents]);
    const clutter = [
      ["outer/", ""],
      ["outer/.DS_Store", "x"],
      ["__MACOSX/outer/my modèle/models/._model.json", "x"],
      ["outer/my modèle/extra/notes.txt", "x"],
    ];
    const variants = {
      "deflated model.zip": zip(entries, { deflate: true }),
      "größer.bin": zip(entries, { zip64: true }),
      moved: zip(new Map([...clutter, ...moved])),
      bare: zip(new Map([...entries].filter(([name]) => !name.includes("sample_inputs")))),
      cuda: withProgram(digits, (json) => json.replaceAll('"type": "cpu"', '"type": "cuda"')),
      newer: withProgram(digits, (json) => json.replace(/"minor": \d+/, '"minor": 999, "novel": [1]')),
    };
    ptec.succeeds("convert", DIGITS, "-o", "clean.pte");
    for (const [name, bytes] of Object.entries(variants)) {
      ptec.succeeds("convert", ptec.write(name, bytes), "-o", "ünï code.pte");
      assert.ok(ptec.read("ünï code.pte").equals(ptec.read("clean.pte")), name);
    }
    ptec.fails(1, /without example inputs/, "verify", "bare", "clean.pte");
  },

  "converts each program of an archive as a method"(ptec) {
    const entries = unzip(digits);
    for (const [name, contents] of [...entries]) {
      const twin = name.replace(/\/model([._][^/]*)$/, "/again$1");
      if (twin !== name) entries.set(twin, contents);
    }
    ptec.write("both.pt2", zip(entries));
    for (const [operand, separately] of [
      ["both.pt2", [DIGITS, `again=${DIGITS}`]],
      ["again=both.pt2", [`again=${DIGITS}`]],
      ["first=both.pt2", [`first=${DIGITS}`, `again=${DIGITS}`]],
    ]) {
      ptec.succeeds("convert", operand, "-o", "a.pte");
      ptec.succeeds("convert", ...separately, "-o", "b.pte");
      assert.ok(ptec.read("a.pte").equals(ptec.read("b.pte")), operand);
    }
    // Only the second program keeps its example, so only it can be verified.
    entries.delete("model/data/sample_inputs/model.pt");
    ptec.write("both.pt2", zip(entries));
    ptec.succeeds("convert", "both.pt2", "-o", "a.pte");
    ptec.succeeds("verify", "both.pt2", "a.pte", "--method", "again");
    ptec.fails(1, /without example inputs/, "verify", "both.pt2", "a.pte", "--method", "forward");
  },

  "refuses a guard that it cannot check"(ptec) {
    for (const guard of ["math.tan(L['flat_args'][0].size()[0]) > 1", "L['missing'].size()[0] == 1"]) {
      const edit = (json) => json.replace('"guards_code": []', `"guards_code": ["${guard}"]`);
      ptec.write("model.pt2", withProgram(digits, edit));
      ptec.fails(1, /the export assumed `.*L\['.*cannot check/, "convert", "model.pt2", "-o", "a.pte");
    }
  },

  "names a wrong or damaged file, and keeps the old output"(ptec) {
    const flipped = Buffer.from(digits);
    [...unzip(flipped)].find(([name]) => name.endsWith("weights/weight_0"))[1][5] ^= 1;
    const files = [
      ["", /is empty/],
      ["just some text", /not a zip file/],
      [digits.subarray(0, 30_000), /cut short|incomplete/],
      [flipped, /weight_0 fails its checksum/],
      ["version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
      ["\n<!DOCTYPE html><html>", /HTML page/],
      ['\x02\0\0\0\0\0\0\0{"a":{}}', /safetensors/],
      ["\x08\x09\x12\x07pytorch", /ONNX/],
      [zip(new Map([["m/data.pkl", "conv.weight"]])), /state_dict[\s\S]*torch\.export\.save/],
      [zip(new Map([["m/data.pkl", "_forward_hooks"]])), /pickled module/],
      [withProgram(digits, (json) => json.replace('"major": 8', '"major": 9')), /schema version 9.*update ptec/],
      [withProgram(digits, (json) => json.slice(0, 999)), /model\.json/],
    ];
    ptec.write("out.pte", "old");
    for (const [contents, cause] of files)
      ptec.fails(1, cause, "convert", ptec.write("model.pt2", contents), "-o", "out.pte");
    ptec.fails(1, /missing\.pt2/, "convert", "missing.pt2", "-o", "out.pte");
    assert.equal(ptec.read("out.pte").toString(), "old");
  },

  "reports every unknown operator with its place, as plain text"(ptec) {
    const edit = (json) =>
      json.replace("aten.conv2d.", "mine.fold\\u001b[2J\\u009b2J.").replace("aten.linear.", "aten.lineal.");
    ptec.write("model.pt2", withProgram(digits, edit));
    ptec.fails(
      1,
      /2 problems[\s\S]*mine::fold.*\n +at .* in \S+ \(\S+:\d+\)[\s\S]*aten::lineal/,
      "convert",
      "model.pt2",
      "-o",
      "a.pte",
    );
    assert.match(ptec.run("convert", "model.pt2", "-o", "a.pte").stderr, /fold\?\[2J\?\?2J/);
  },

  "refuses a model in training mode"(ptec) {
    for (const call of ["dropout(%x, 0.5, True)", "batch_norm(%x, None, None, %m, %m, True, 0.1, 0.001)"]) {
      ptec.write("m.ir", `graph(%x: f32[2, 2], buffer %m: f32[2] = [1, 1]) { %y = aten::${call}; return %y }`);
      ptec.fails(1, /model\.eval\(\)/, "convert", "m.ir", "-o", "a.pte");
    }
  },

  "enforces each limit, until --limit raises it"(ptec) {
    const convert = (model, limit) => ["convert", model, "-o", "a.pte", "--backend", "portable", "--limit", limit];
    ptec.write("deep.ir", nestedBranches(398));
    ptec.fails(1, /201 levels of nesting.*nesting=200.*--limit/, "convert", "deep.ir", "-o", "a.pte");
    ptec.succeeds(...convert("deep.ir", "nesting=400"));

    ptec.fails(1, /nodes=3/, ...convert(DIGITS, "nodes=3"));
    ptec.succeeds(...convert(DIGITS, "nodes=300"));

    ptec.write("padded.pt2", zip(unzip(withProgram(digits, (json) => json.padEnd(3e6))), { deflate: true }));
    ptec.fails(1, /model\.json.* expands to 3\.0 MB.*inflation=2/, ...convert("padded.pt2", "inflation=2"));
    ptec.succeeds(...convert("padded.pt2", "inflation=3"));

    ptec.write(
      "wide.ir",
      "graph(%x: f32[1]) { %a = aten::arange(1000000); %b = aten::sum(%a); %y = aten::mul.Tensor(%x, %b); return %y }",
    );
    ptec.succeeds("convert", "wide.ir", "-o", "wide.pte");
    ptec.fails(1, /8\.0 MB.*allocation=7/, "bench", "wide.pte", "--runs", "1", "--limit", "allocation=7");
    ptec.succeeds("bench", "wide.pte", "--runs", "1", "--limit", "allocation=20");

    ptec.fails(2, /the limits are nesting, nodes/, ...convert(DIGITS, "size=1"));
    ptec.fails(2, /from 1 to 400/, ...convert(DIGITS, "nesting=401"));
    ptec.write("rank.ir", `graph(%x: f32[${new Array(17).fill(1)}]) { %y = aten::neg(%x); return %y }`);
    ptec.fails(1, /more than 16 dims/, "convert", "rank.ir", "-o", "b.pte");
    ptec.fails(1, /4 dims.*rank=3/, ...convert(DIGITS, "rank=3"));
    ptec.succeeds(...convert(DIGITS, "rank=4"));
    ptec.fails(1, /4 dims.*rank=3/, "bench", "a.pte", "--limit", "rank=3");
  },

  "keeps a model's names out of generated code and file names"(ptec) {
    const name = '../up\\"); */ odd_name';
    ptec.write("m.ir", `graph(%x: f32[4]) { %y = aten::sin(%x); return %y as "${name}" }`);
    ptec.succeeds("convert", "m.ir", "-o", "cuda.pte", "--backend", "cuda");
    const [kernel] = ptec
      .read("cuda.pte")
      .toString("latin1")
      .match(/KERNEL\(k\w+\)[^}]*\}/);
    assert.doesNotMatch(kernel, /odd_name/);
    ptec.succeeds("convert", "m.ir", "-o", "a.pte");
    assert.match(ptec.succeeds("inspect", "a.pte"), /odd_name/);
    ptec.succeeds("run", "a.pte", "--input", ptec.write("x.npy", npy([1, 2, 3, 4])), "--output-dir", "out");
    assert.deepEqual(fs.readdirSync(`${ptec.folder}/out`, { recursive: true }), ["call_0", "call_0/output_0.npy"]);
  },

  "keeps the old output when the disk is full"(ptec) {
    ptec.write("a.pte", "old");
    const words = [
      "-c",
      'trap "" XFSZ; ulimit -f 4; exec "$@"',
      "sh",
      ...ptec.command,
      "convert",
      DIGITS,
      "-o",
      "a.pte",
    ];
    const { status, stderr } = spawnSync("sh", words, { cwd: ptec.folder, encoding: "utf8" });
    assert.match(stderr, /cannot write a\.pte: File too large/);
    assert.deepEqual([status, ptec.list(), ptec.read("a.pte").toString()], [1, ["a.pte"], "old"]);
    ptec.fails(1, /No space left/, "convert", DIGITS, "-o", "/dev/full");
  },

  async "keeps the old output when it is interrupted or killed"(ptec) {
    ptec.write("a.pte", "old");
    const [program, ...words] = [...ptec.command, "convert", ptec.write("m.ir", SLOW_TO_WRITE), "-o", "a.pte"];
    for (const signal of ["SIGINT", "SIGKILL"]) {
      const child = spawn(program, words, { cwd: ptec.folder });
      while (!isWriting(child, ptec.folder)) await setTimeout(5);
      child.kill(signal);
      assert.deepEqual(await once(child, "exit"), [null, signal]);
      assert.equal(ptec.read("a.pte").toString(), "old");
    }
  },

  "uses or refuses all that fuzzing has found"(ptec) {
    const folder = inRepository("tests/fuzz/findings");
    const commands = { ir: ["convert", "-o", "a.pte"], pte: ["bench", "--runs", "1", "--max-memory", "4"] };
    const files = fs.readdirSync(folder).filter((name) => name.split(".").at(-1) in commands);
    assert.ok(files.length > 0);
    for (const name of files) {
      const { status, stderr } = ptec.run(
        ...commands[name.split(".").at(-1)],
        `${folder}/${name}`,
        "--limit",
        "allocation=4",
        "--limit",
        "nodes=5000",
      );
      assert.ok(status === 0 || status === 1, name);
      assert.doesNotMatch(stderr, /fault in ptec/, name);
    }
  },
});
