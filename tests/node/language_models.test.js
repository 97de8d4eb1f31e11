// Checkpoints and generation on the command line. tests/conformance compares the answers with transformers'.
import assert from "node:assert/strict";
import { CONFIG, checkpointFiles, STOP, safetensors, sharding, tensorShapes } from "./checkpoint.js";
import { inRepository, onEachBuild } from "./command_line.js";

let folders = 0;

function writeCheckpoint(ptec, changes) {
  const folder = `model ${folders++}`;
  for (const [name, contents] of Object.entries(checkpointFiles(changes))) ptec.write(`${folder}/${name}`, contents);
  return folder;
}

function converted(ptec, changes, ...options) {
  const folder = writeCheckpoint(ptec, changes);
  ptec.succeeds("convert", folder, "-o", `${folder}.pte`, ...options);
  return `${folder}.pte`;
}

function refuses(ptec, cause, changes, ...options) {
  ptec.fails(1, cause, "convert", writeCheckpoint(ptec, changes), "-o", "out.pte", ...options);
}

const withConfig = (keys) => ({ "config.json": { ...CONFIG, ...keys } });
const withHeader = (edit) => ({ "model.safetensors": safetensors(tensorShapes(), edit) });
const generate = (ptec, ...words) => JSON.parse(ptec.run("generate", ...words, "--json").stdout);
const isNative = (ptec) => ptec.command.length === 1;
const NORM = "model.norm.weight";

onEachBuild({
  "a checkpoint is inspected, converted and verified"(ptec) {
    const folder = writeCheckpoint(ptec);
    assert.match(ptec.succeeds("inspect", folder), /tokens.*int64\[1, 1\.\.128\]/);
    const summary = ptec.succeeds("convert", folder, "-o", "a.pte");
    assert.match(summary, /generates +up to 400 tokens, with its tokenizer/);
    assert.match(summary, /runtime +ptec or stock ExecuTorch .*, with its LLM kernels/);
    assert.match(ptec.succeeds("verify", folder, "a.pte"), /Passed/);
    assert.doesNotMatch(ptec.succeeds("convert", folder, "-o", "b.pte", "--require-stock"), /LLM kernels/);
    ptec.succeeds("bench", "a.pte", "--runs", "1");
    const other = writeCheckpoint(ptec, withConfig({ rope_theta: 3 }));
    ptec.fails(1, /do not match/, "verify", other, "a.pte");
    ptec.succeeds("convert", folder, "-o", "c.pte", "--quantize", "int8-dynamic");
    assert.match(ptec.succeeds("verify", folder, "c.pte"), /Passed/);
    ptec.fails(1, /do not match/, "verify", other, "c.pte");
  },

  "shards, and files as editors save them, give the same program"(ptec) {
    const clean = ptec.read(converted(ptec));
    const edited = `\uFEFF${JSON.stringify(CONFIG, null, "\t").replaceAll("\n", "\r\n")}\r\n`;
    const harmless = { unsloth_version: "1", attention_dropout: 0.1, rope_interleaved: false, rope_scaling: null };
    for (const changes of [sharding(), { "config.json": edited }, withConfig(harmless), { "README.md": "" }]) {
      assert.deepEqual(ptec.read(converted(ptec, changes)), clean);
    }
  },

  "a setting that is not implemented is refused by name, with the way around"(ptec) {
    const cases = [
      [/model_type `gpt2`/, { model_type: "gpt2" }],
      [/`yarn`/, { rope_scaling: { rope_type: "yarn", factor: 4 } }],
      [/`attention_factor`/, { rope_parameters: { rope_type: "default", attention_factor: 2 } }],
      [/`partial_rotary_factor`/, { partial_rotary_factor: 0.5 }],
      [/activation `relu2`/, { hidden_act: "relu2" }],
      [/`attn_logit_softcapping`/, { attn_logit_softcapping: 50 }],
      [/`residual_multiplier`/, { residual_multiplier: 0.2 }],
      [/`sliding_window`/, { sliding_window: 16 }],
      [/`chunked_attention`/, { model_type: "qwen3", layer_types: ["full_attention", "chunked_attention"] }],
      [/`LlamaForSequenceClassification`/, { architectures: ["LlamaForSequenceClassification"] }],
    ];
    for (const [cause, keys] of cases)
      refuses(ptec, new RegExp(`${cause.source}.*torch.export`, "s"), withConfig(keys));
    const longrope = { type: "longrope", short_factor: [1, 1, 1, 1], long_factor: [2, 2, 2, 2] };
    const phi = withConfig({ model_type: "phi3", original_max_position_embeddings: 100, rope_scaling: longrope });
    refuses(ptec, /`longrope`.*--max-context of at most 100/, phi, "--max-context", "101");
  },

  "a download that went wrong is named"(ptec) {
    const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n";
    refuses(ptec, /has no model-1.safetensors; download/, { ...sharding(), "model-1.safetensors": null });
    refuses(ptec, /but no model.safetensors.index.json/, { ...sharding(), "model.safetensors.index.json": null });
    refuses(ptec, /model.safetensors is a Git LFS pointer.*git lfs pull/, { "model.safetensors": pointer });
    refuses(ptec, /tokenizer.json is a Git LFS pointer/, { "tokenizer.json": pointer });
    refuses(ptec, /config.json is an HTML page/, { "config.json": "<!DOCTYPE html><html>" });
    refuses(ptec, /cut short.*Download it again/, { "model.safetensors": safetensors().subarray(0, -5) });
    refuses(ptec, /cut short/, { "model.safetensors": "abc" });
    refuses(ptec, /tokenizer.json in .* is not valid JSON/, { "tokenizer.json": "{" });
    refuses(ptec, /UTF-16/, { "config.json": Buffer.from(`\uFEFF${JSON.stringify(CONFIG)}`, "utf16le") });
    refuses(ptec, /has no config.json/, { "config.json": null });
    refuses(ptec, /pickle.*save_pretrained/, { "model.safetensors": null, "pytorch_model.bin": "" });
  },

  "tensors that do not fit their config, or their header, are named"(ptec) {
    refuses(
      ptec,
      /gate_proj.weight` .* shape \[64, 32\], but config.json calls for \[65, 32\]/,
      withConfig({ intermediate_size: 65 }),
    );
    refuses(ptec, /no tensor `model.layers.2/, withConfig({ num_hidden_layers: 3 }));
    refuses(ptec, /tensor `model.layers.1.* does not call for/, withConfig({ num_hidden_layers: 1 }));
    refuses(ptec, /`hidden_size` in config.json must be a positive/, withConfig({ hidden_size: -1 }));
    refuses(ptec, /limit is 512/, withConfig({ num_hidden_layers: 10_000_000 }));
    refuses(
      ptec,
      /has 128 bytes, but its shape \[32\] needs 64/,
      withHeader((header) => Object.assign(header[NORM], { dtype: "F16" })),
    );
    refuses(
      ptec,
      /damaged.*starts at byte/,
      withHeader((header) => Object.assign(header[NORM], { data_offsets: [0, 128] })),
    );
    refuses(
      ptec,
      /damaged.*ends at byte/,
      withHeader((header) => Object.assign(header[NORM], { data_offsets: [0, 2 ** 52] })),
    );
    const huge = safetensors();
    huge.writeBigUInt64LE(2n ** 63n);
    refuses(ptec, /header claims/, { "model.safetensors": huge });
  },

  "a quantized checkpoint is sent back to its original"(ptec) {
    refuses(ptec, /quantized already.*--quantize/, withConfig({ quantization_config: { quant_method: "awq" } }));
    refuses(
      ptec,
      /is I32.*--quantize/,
      withHeader((header) => Object.assign(header[NORM], { dtype: "I32" })),
    );
    refuses(ptec, /GGUF.*--quantize/, { "config.json": null, "model.gguf": "GGUF" });
    ptec.fails(1, /GGUF.*--quantize/, "convert", ptec.write("model.gguf", "GGUF\x03\0\0\0"), "-o", "out.pte");
    for (const file of ["config.json", "model.safetensors"]) {
      ptec.fails(
        1,
        /language model, give (its|the) folder/,
        "convert",
        `${writeCheckpoint(ptec)}/${file}`,
        "-o",
        "out.pte",
      );
    }
  },

  "an output cannot replace a file of its checkpoint"(ptec) {
    const folder = writeCheckpoint(ptec);
    ptec.fails(2, /model.safetensors/, "convert", folder, "-o", `${folder}/model.safetensors`);
    assert.deepEqual(ptec.read(`${folder}/model.safetensors`), safetensors());
  },

  "generation ends at a stop token, at a count, or when the context is full"(ptec) {
    const program = converted(ptec, {}, "--max-context", "40");
    const full = generate(ptec, program, "--ids", "[1, 2, 3]", "--ignore-stop");
    assert.deepEqual([full.ids.length, full.ending], [37, "context-full"]);
    assert.match(ptec.succeeds("generate", program, "--ids", "1", "--ignore-stop"), /context of 40 tokens is full/);
    const few = generate(ptec, program, "--ids", "1,2,3", "--max-tokens", "4");
    assert.deepEqual([few.ids, few.ending], [full.ids.slice(0, 4), "max-tokens"]);

    const stopped = full.ids.slice(0, full.ids.indexOf(full.ids[6]) + 1);
    const asked = generate(ptec, program, "--ids", "1,2,3", "--stop-id", `${full.ids[6]}`);
    assert.deepEqual([asked.ids, asked.ending], [stopped, "stop"]);
    const withOwn = converted(ptec, { "generation_config.json": { eos_token_id: [STOP, full.ids[6]] } });
    assert.deepEqual(generate(ptec, withOwn, "--ids", "1,2,3").ids, stopped);
  },

  "a seed decides what is drawn"(ptec) {
    const program = converted(ptec);
    const draw = (...words) =>
      generate(ptec, program, "--ids", "5", "--max-tokens", "20", "--ignore-stop", ...words).ids;
    assert.deepEqual(draw("--temperature", "2", "--seed", "7"), draw("--temperature", "2", "--seed", "7"));
    assert.notDeepEqual(draw("--temperature", "2", "--seed", "7"), draw("--temperature", "2", "--seed", "8"));
    assert.deepEqual(draw("--temperature", "2", "--top-k", "1"), draw());
  },

  "text works where there is a tokenizer, and otherwise says where it does"(ptec) {
    const program = converted(ptec);
    const bare = converted(ptec, { "tokenizer.json": null });
    ptec.fails(1, /has no tokenizer; give --ids/, "generate", bare, "--prompt", "Hi");
    assert.equal(generate(ptec, bare, "--ids", "1", "--max-tokens", "1").text, null);
    if (isNative(ptec)) return ptec.fails(1, /only --ids.*ptec.js generate/, "generate", program, "--chat", "Hi");

    const bytes = (text) => [...Buffer.from(text)];
    const next = (...words) => generate(ptec, program, ...words, "--max-tokens", "30");
    assert.deepEqual(next("--prompt", "é 猫"), next("--ids", `${bytes("é 猫")}`));
    const conversation = [256, bytes("system: Be"), 257, 256, bytes("user: Hi"), 257, 256, bytes("assistant: ")];
    const reply = next("--system", "Be", "--chat", "Hi");
    assert.deepEqual(reply, next("--ids", `${conversation.flat()}`));
    assert.equal(reply.text, Buffer.from(reply.ids.filter((id) => id < 256)).toString());
  },

  "a prompt or a program that cannot generate is refused"(ptec) {
    const program = converted(ptec, {}, "--max-context", "4");
    ptec.fails(2, /one of --prompt, --chat and --ids/, "generate", program);
    ptec.fails(2, /`x` is not one/, "generate", program, "--ids", "1,x");
    ptec.fails(2, /--top-p/, "generate", program, "--ids", "1", "--top-p", "2");
    ptec.fails(1, /token 264, but this model's are from 0 to 263/, "generate", program, "--ids", "264");
    ptec.fails(1, /4 tokens, which fills.*--max-context/, "generate", program, "--ids", "1,2,3,4");
    const digits = inRepository("examples/digits/model.pt2");
    ptec.fails(2, /takes --max-context/, "convert", digits, "-o", "digits.pte", "--max-context", "8");
    ptec.fails(
      1,
      /a language model takes tokens/,
      "convert",
      digits,
      "-o",
      "digits.pte",
      "--tokenizer",
      writeCheckpoint(ptec),
    );
    ptec.succeeds("convert", digits, "-o", "digits.pte");
    ptec.fails(1, /no language model.*ptec run/, "generate", "digits.pte", "--ids", "1");
  },

  "bench gives both rates"(ptec) {
    const program = converted(ptec);
    const rates = JSON.parse(
      ptec.succeeds("bench", program, "--prefill", "130", "--decode", "3", "--depth", "9", "--json"),
    );
    assert.ok(rates.prefill_tokens_per_s > 0 && rates.decode_tokens_per_s > 0);
    ptec.fails(1, /do not fit.*--max-context/, "bench", program, "--prefill", "300", "--depth", "101");
  },
});
