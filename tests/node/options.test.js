// The option table, as the command line and JavaScript see it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { OPTION_TABLE } from "../../wasm/src/option-table.ts";
import { respell } from "../../wasm/src/spelling.ts";
import { optionTableText, TABLE_PATH } from "../../wasm/write-option-table.ts";
import { inRepository, onEachBuild } from "./command_line.js";

const DIGITS = inRepository("examples/digits/model.pt2");

test("JavaScript's table is current", () => {
  assert.equal(fs.readFileSync(TABLE_PATH, "utf8"), optionTableText(), "run tools/write-options");
});

test("every flag that a message advises exists", () => {
  const helpOf = (command) => execFileSync(inRepository("build/native/bin/ptec"), [command, "--help"]).toString();
  const flagsIn = (text) => text.match(/(?<![\w-])--[a-z][a-z\d-]*/g) ?? [];
  const known = new Set([
    "--help",
    "--version",
    ...["convert", "run", "generate", "bench", "verify", "opt"].map(helpOf).flatMap(flagsIn),
  ]);
  const sources = fs.globSync(inRepository("src/**/*.{cpp,h}"));
  const literals = sources.flatMap((path) => fs.readFileSync(path, "utf8").match(/"(?:[^"\\\n]|\\.)*"/g) ?? []);
  const advised = new Set(literals.flatMap(flagsIn));
  assert.ok(advised.has("--max-dim"));
  assert.deepEqual(advised.difference(known), new Set());
});

test("advice is respelled for JavaScript", () => {
  const cases = {
    "add --max-dim x:0=N --max-dim y:1=N, or --max-dim N for all":
      'add maxDim: { "x:0": N } maxDim: { "y:1": N }, or maxDim: N for all',
    "--max-dim leaves no size": "maxDim leaves no size",
    "convert it with --backend xnnpack.": 'convert it with backend: "xnnpack".',
    "use --cuda-precision fp16 instead of --quantize": 'use cuda.precision: "fp16" instead of quantize',
    "it needs --nnapi-feature-level 4": "it needs nnapi.featureLevel: 4",
    "--nnapi-layout names y": "nnapi.layouts names y",
    "saved with it (--data FILE)": "saved with it (data: [FILE])",
    "give --calibration DIR, or raise it with --limit": "give calibration, or raise it with limits",
    "cannot open a--data or ./--data: --unknown 3": "cannot open a--data or ./--data: --unknown 3",
  };
  for (const [text, expected] of Object.entries(cases)) assert.equal(respell(text, OPTION_TABLE), expected);
});

onEachBuild({
  "refuses a value that does not fit its option"(ptec) {
    const convert = ["convert", DIGITS, "-o", "a.pte"];
    const nnapi = [...convert, "--backend", "nnapi"];
    ptec.fails(2, /--max-dim takes a whole number from 1 to 2147483647, not `0`/, ...convert, "--max-dim", "x:0=0");
    ptec.fails(2, /--nnapi-layout takes nhwc or nchw, not `hwc`/, ...nnapi, "--nnapi-layout", "hwc");
    ptec.fails(2, /--nnapi-output-shape takes sizes/, ...nnapi, "--nnapi-output-shape", "1,-1");
    ptec.fails(2, /--require-stock takes no value/, ...convert, "--require-stock=yes");
    ptec.fails(2, /--backend is given twice/, ...nnapi, "--backend", "cuda");
    ptec.fails(2, /--min-agreement takes a number from 0 to 1/, "verify", DIGITS, "a.pte", "--min-agreement", "2");
    ptec.fails(2, /--tolerance takes a number of at least 0/, "verify", DIGITS, "a.pte", "--tolerance", "nan");
  },

  "takes a backend's options in any order, and only with that backend"(ptec) {
    ptec.succeeds("convert", DIGITS, "-o", "a.pte", "--nnapi-relax-fp16", "--backend", "nnapi");
    ptec.succeeds("convert", DIGITS, "-o", "b.pte", "--backend", "nnapi");
    assert.notDeepEqual(ptec.read("a.pte"), ptec.read("b.pte"));
    ptec.fails(
      2,
      /only --backend nnapi takes --nnapi-relax-fp16/,
      "convert",
      DIGITS,
      "-o",
      "c.pte",
      "--nnapi-relax-fp16",
    );
  },

  "counts --max-memory in megabytes"(ptec) {
    ptec.succeeds("convert", DIGITS, "-o", "a.pte");
    ptec.succeeds("bench", "a.pte", "--runs", "1", "--max-memory", "100");
    ptec.fails(2, /--max-memory takes a whole number/, "bench", "a.pte", "--max-memory", "9223372036854775807");
  },
});
