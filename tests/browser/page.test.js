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
  await page.waitForSelector("#timing");
  return page.textContent("#outputs th");
}

for (const isolated of [true, false]) {
  test(`the example converts, downloads and runs ${isolated ? "with" : "without"} isolation`, async (t) => {
    const page = await openPage(t, { isolated, colorScheme: isolated ? "light" : "dark" });
    assert.match(await page.textContent("#build"), isolated ? /threads are available/ : /one thread, because/);
    await assertAccessible(page);
    await page.getByRole("button", { name: "Try the example" }).press("Enter");
    assertSameBytes(await downloaded(page), native);
    assert.match(await page.textContent("#verdict p"), /^Matches/);

    assert.equal(await run(page), "#7");
    const cores = await page.evaluate(() => navigator.hardwareConcurrency);
    assert.match(await page.textContent("#timing"), new RegExp(`On${isolated ? Math.min(cores, 4) : 1} thread`));
    assert.match(await page.textContent("#run-results .verdict"), /^Matches/);
    await assertAccessible(page);
  });
}

test("options change the program and the command line", async (t) => {
  const page = await openPage(t);
  await page.setInputFiles("#file", fileWith("my model.pt2", readFileSync(DIGITS)));
  await page.selectOption("#backend", "portable");
  assertSameBytes(await downloaded(page), nativeProgram(DIGITS, "--backend", "portable"));
  assert.equal(await page.textContent("#command"), "ptec convert 'my model.pt2' -o 'my model.pte' --backend portable");

  await page.selectOption("#backend", "xnnpack");
  await page.selectOption("#quantize", "int8");
  await page.setInputFiles("#calibration", DIGITS_INPUT);
  const quantized = nativeProgram(DIGITS, "--quantize", "int8", "--calibration", dirname(DIGITS_INPUT));
  assertSameBytes(await downloaded(page), quantized);
  assert.match(await page.textContent("#verdict p"), /^Matches/);
});

test("a program for Android is offered, but not run", async (t) => {
  const page = await openPage(t);
  await page.setInputFiles("#file", DIGITS);
  await page.selectOption("#backend", "nnapi");
  await page.getByText("on Android; it cannot be run or checked here").waitFor();
  assertSameBytes(await downloaded(page), nativeProgram(DIGITS, "--backend", "nnapi"));
  assert.ok(await page.isHidden("#run"));
});

test("an unbounded dim gets a field", async (t) => {
  const page = await openPage(t);
  const model = fileWith("a.ir", MODELS.unbounded);
  await page.setInputFiles("#file", model);
  await page.getByLabel("Largest size of a, dim 0").fill("16");
  await page.keyboard.press("Enter");
  assertSameBytes(await downloaded(page), nativeProgram(model, "--max-dim", "a:0=16"));
  assert.match(await page.textContent("#command"), /--max-dim a:0=16$/);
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
    await page.setInputFiles("#file", fileWith(name, contents));
    await page.getByRole("alert").filter({ hasText: message }).waitFor();
  }
  await assertAccessible(page);

  await page.setInputFiles("#file", fileWith("slow.ir", MODELS.slowToFold));
  await page.getByText(/Optimizing|Writing weights/).waitFor();
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("Cancelled.").waitFor();
  await page.setInputFiles("#file", DIGITS);
  assertSameBytes(await downloaded(page), native);
});

test("the graph is searched, folded, zoomed and explained", async (t) => {
  const page = await openPage(t);
  await page.click("#example");
  await page.waitForSelector(".box[aria-selected]");
  const boxes = async () => {
    await page.waitForSelector("#graph-view:not([aria-busy])");
    return page.locator(".box").count();
  };
  const unfolded = await boxes();
  await page.click("#graph-fold");
  assert.ok((await boxes()) < unfolded);

  await page.fill("#graph-search", "max_pool");
  await page.keyboard.press("Enter");
  const details = page.locator("#graph-details", { hasText: "aten::max_pool2d" }).filter({ hasText: "Source" });
  assert.match(await details.textContent(), /In XnnpackBackend.*train\.py:\d+.*float32\[1, \d+, 4, 4\]/);
  await page.locator("#graph-view").press("Home");
  assert.match(await page.textContent("#graph-details"), /float32\[1, 1, 8, 8\]/);

  const height = async () => (await page.locator("#graph-view svg").boundingBox()).height;
  const before = await height();
  await page.click("#graph-in");
  assert.ok((await height()) > before);

  await page.selectOption("#graph-stage", "After lowering");
  assert.ok((await boxes()) < unfolded);

  await page.setInputFiles("#file", fileWith("partly.pt2", digitsWith("aten.relu.", "aten.sinh.")));
  await page.locator(".box.kernel").first().click();
  assert.match(await page.textContent("#graph-details"), /Not delegated: \w+/);
});

test("names from a model stay text", async (t) => {
  const page = await openPage(t);
  await page.setInputFiles("#file", fileWith("<b>.ir", MODELS.product.replace('"product"', '"<b>product</b>"')));
  await page.locator("#summary").getByText("<b>product</b>").waitFor();
  await page.waitForSelector(".box");
  assert.equal(await page.locator("b").count(), 0);
});

test("a dropped .pte is inspected, and runs on an .npy file and on an image, at phone width", async (t) => {
  const page = await openPage(t, { viewport: { width: 360, height: 740 } });
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "digits.pte"));
      return transfer;
    },
    [...native],
  );
  await page.dispatchEvent("#drop", "drop", { dataTransfer });
  await page.getByText("Stock ExecuTorch").waitFor();
  await page.setInputFiles("#run-inputs input", DIGITS_INPUT);
  assert.equal(await run(page), "#7");

  const ring = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
    const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "white", lineWidth: 11 });
    pen.fillRect(0, 0, 64, 64);
    pen.ellipse(32, 32, 15, 27, 0, 0, 2 * Math.PI);
    pen.stroke();
    return canvas.toDataURL().split(",")[1];
  });
  await page.setInputFiles("#run-inputs input", fileWith("ring.png", Buffer.from(ring, "base64")));
  assert.equal(await run(page), "#0");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await assertAccessible(page);
});

test("a language model's folder converts, and a family that is unknown is refused", async (t) => {
  const folder = join(emptyFolder(), "tiny-1.5");
  mkdirSync(join(folder, "onnx"), { recursive: true });
  writeFileSync(join(folder, "onnx/config.json"), "not this one");
  for (const [name, contents] of Object.entries(checkpointFiles())) writeFileSync(join(folder, name), contents);
  const page = await openPage(t);
  await page.setInputFiles("#folder", folder);
  assertSameBytes(await downloaded(page), nativeProgram(folder));
  assert.match(await page.textContent("#verdict p"), /^Matches/);
  assert.match(await page.textContent("#summary"), /Up to 400 tokens, with its tokenizer/);

  await page.fill("#max-context", "64");
  await page.press("#max-context", "Tab");
  assertSameBytes(await downloaded(page), nativeProgram(folder, "--max-context", "64"));
  assert.equal(await page.textContent("#command"), "ptec convert tiny-1.5 -o tiny-1.5.pte --max-context 64");
  await assertAccessible(page);

  const other = Object.entries(checkpointFiles({ "config.json": { ...CONFIG, model_type: "falcon" } }));
  await page.setInputFiles(
    "#file",
    other.map(([name, buffer]) => ({ name, buffer, mimeType: "application/octet-stream" })),
  );
  assert.match(await page.textContent("#status [role=alert]"), /model_type `falcon`/);
});
