import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { CONFIG, checkpointFiles } from "../node/checkpoint.js";
import {
  assertSameBytes,
  DIGITS,
  DIGITS_INPUT,
  digitsWith,
  emptyFolder,
  fileWith,
  MODELS,
  nativeProgram,
  ROOT,
} from "../node/package/support.js";
import { assertAccessible, downloaded, host, visit } from "./support.js";

const native = nativeProgram(DIGITS);

/** In a subfolder, as on a shared host. */
async function openPage(t, { isolated = true, ...options } = {}) {
  return visit(t, `${await host(t, join(ROOT, "build"), isolated)}web/`, options);
}

async function run(page) {
  await page.click("#run-start");
  await page.text("#timing");
  return page.text("#outputs th");
}

for (const isolated of [true, false]) {
  test(`the example converts, downloads and runs ${isolated ? "with" : "without"} isolation`, async (t) => {
    const page = await openPage(t, { isolated, colorScheme: isolated ? "light" : "dark" });
    assert.match(await page.text("#build"), isolated ? /threads are available/ : /one thread, because/);
    await assertAccessible(page);
    await page.press("#example", "Enter");
    assertSameBytes(await downloaded(page), native);
    assert.match(await page.text("#verdict p"), /^Matches/);

    assert.equal(await run(page), "#7");
    const cores = await page.evaluate(() => navigator.hardwareConcurrency);
    assert.match(await page.text("#timing"), new RegExp(`On${isolated ? Math.min(cores, 4) : 1} thread`));
    assert.match(await page.text("#run-results .verdict"), /^Matches/);
    await assertAccessible(page);
  });
}

test("options change the program and the command line", async (t) => {
  const page = await openPage(t);
  await page.chooseFiles("#file", fileWith("my model.pt2", readFileSync(DIGITS)));
  await page.select("#backend", "portable");
  assertSameBytes(await downloaded(page), nativeProgram(DIGITS, "--backend", "portable"));
  assert.equal(await page.text("#command"), "ptec convert 'my model.pt2' -o 'my model.pte' --backend portable");

  await page.select("#backend", "xnnpack");
  await page.select("#quantize", "int8");
  await page.chooseFiles("#calibration", DIGITS_INPUT);
  const quantized = nativeProgram(DIGITS, "--quantize", "int8", "--calibration", dirname(DIGITS_INPUT));
  assertSameBytes(await downloaded(page), quantized);
  assert.match(await page.text("#verdict p"), /^Matches/);
});

test("a program for Android is offered, but not run", async (t) => {
  const page = await openPage(t);
  await page.chooseFiles("#file", DIGITS);
  await page.select("#backend", "nnapi");
  await page.text("main", /on Android; it cannot be run or checked here/);
  assertSameBytes(await downloaded(page), nativeProgram(DIGITS, "--backend", "nnapi"));
  assert.ok(await page.evaluate(() => !document.querySelector("#run").checkVisibility()));
});

test("an unbounded dim gets a field", async (t) => {
  const page = await openPage(t);
  const model = fileWith("a.ir", MODELS.unbounded);
  await page.chooseFiles("#file", model);
  await page.text("label:has([name='a:0'])", /Largest size of a, dim 0/);
  await page.fill("[name='a:0']", "16");
  await page.press("[name='a:0']", "Enter");
  assertSameBytes(await downloaded(page), nativeProgram(model, "--max-dim", "a:0=16"));
  assert.match(await page.text("#command"), /--max-dim a:0=16$/);
});

test("after a bad file or a cancel, the next conversion works", async (t) => {
  const page = await openPage(t);
  const badFiles = [
    ["model.onnx", Uint8Array.of(8, 7, 0x12, 0), /ONNX model.*torch\.export\.save/s],
    ["weights.pth", Uint8Array.of(0x80, 2, 0x7d, 0x2e), /state_dict.*torch\.export\.save/s],
    ["cut.pt2", readFileSync(DIGITS).subarray(0, 30000), /cut short/],
    ["unknown.pt2", digitsWith("aten.conv2d", "aten.conv9d"), /conv9d.*train\.py:\d+/s],
  ];
  for (const [name, contents, message] of badFiles) {
    await page.chooseFiles("#file", fileWith(name, contents));
    await page.text("[role=alert]", message);
  }
  await assertAccessible(page);

  await page.chooseFiles("#file", fileWith("slow.ir", MODELS.slowToFold));
  await page.text("#status", /Optimizing|Writing weights/);
  await page.click("#status button");
  await page.text("#status", /Cancelled\./);
  await page.chooseFiles("#file", DIGITS);
  assertSameBytes(await downloaded(page), native);
});

test("the graph is searched, folded, zoomed and explained", async (t) => {
  const page = await openPage(t);
  await page.click("#example");
  await page.text(".box[aria-selected]");
  const boxes = async () => {
    await page.text("#graph-view:not([aria-busy])");
    return page.count(".box");
  };
  const unfolded = await boxes();
  await page.click("#graph-fold");
  assert.ok((await boxes()) < unfolded);

  await page.fill("#graph-search", "max_pool");
  await page.press("#graph-search", "Enter");
  const details = await page.text("#graph-details", /aten::max_pool2d.*Source/);
  assert.match(details, /In XnnpackBackend.*train\.py:\d+.*float32\[1, \d+, 4, 4\]/);
  await page.press("#graph-view", "Home");
  assert.match(await page.text("#graph-details"), /float32\[1, 1, 8, 8\]/);

  const height = () => page.evaluate(() => document.querySelector("#graph-view svg").getBoundingClientRect().height);
  const before = await height();
  await page.click("#graph-in");
  assert.ok((await height()) > before);

  await page.select("#graph-stage", "After lowering");
  assert.ok((await boxes()) < unfolded);

  await page.chooseFiles("#file", fileWith("partly.pt2", digitsWith("aten.relu.", "aten.sinh.")));
  await page.click("#graph-view:not([aria-busy]) .box.kernel text");
  assert.match(await page.text("#graph-details"), /Not delegated: \w+/);
});

test("names from a model stay text", async (t) => {
  const page = await openPage(t);
  await page.chooseFiles("#file", fileWith("<b>.ir", MODELS.product.replace('"product"', '"<b>product</b>"')));
  await page.text("#summary", /<b>product<\/b>/);
  await page.text(".box");
  assert.equal(await page.count("b"), 0);
});

test("a dropped .pte is inspected, and runs on an .npy file and on an image, at phone width", async (t) => {
  const page = await openPage(t, { width: 360 });
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "digits.pte"));
      document.querySelector("#drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [...native],
  );
  await page.text("#summary", /Stock ExecuTorch/);
  await page.chooseFiles("#run-inputs input", DIGITS_INPUT);
  assert.equal(await run(page), "#7");

  const ring = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
    const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "white", lineWidth: 11 });
    pen.fillRect(0, 0, 64, 64);
    pen.ellipse(32, 32, 15, 27, 0, 0, 2 * Math.PI);
    pen.stroke();
    return canvas.toDataURL().split(",")[1];
  });
  await page.chooseFiles("#run-inputs input", fileWith("ring.png", Buffer.from(ring, "base64")));
  assert.equal(await run(page), "#0");
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await assertAccessible(page);
});

test("a language model's folder converts, and a family that is unknown is refused", async (t) => {
  const folder = join(emptyFolder(), "tiny-1.5");
  mkdirSync(join(folder, "onnx"), { recursive: true });
  writeFileSync(join(folder, "onnx/config.json"), "not this one");
  for (const [name, contents] of Object.entries(checkpointFiles())) writeFileSync(join(folder, name), contents);
  const page = await openPage(t);
  await page.chooseFolder("#folder", folder);
  assertSameBytes(await downloaded(page), nativeProgram(folder));
  assert.match(await page.text("#verdict p"), /^Matches/);
  assert.match(await page.text("#summary"), /Up to 400 tokens, with its tokenizer/);

  await page.fill("#max-context", "64");
  await page.press("#max-context", "Tab");
  assertSameBytes(await downloaded(page), nativeProgram(folder, "--max-context", "64"));
  assert.equal(await page.text("#command"), "ptec convert tiny-1.5 -o tiny-1.5.pte --max-context 64");
  await assertAccessible(page);

  const other = Object.entries(checkpointFiles({ "config.json": { ...CONFIG, model_type: "falcon" } }));
  await page.chooseFiles(
    "#file",
    other.map(([name, contents]) => fileWith(name, contents)),
  );
  assert.match(await page.text("#status [role=alert]"), /model_type `falcon`/);
});
