// A tiny Llama checkpoint with arbitrary weights, and a tokenizer that has one token for each byte.

const [WIDTH, MLP_WIDTH, KEY_WIDTH, LAYERS] = [32, 64, 16, 2];
export const [START, STOP, VOCABULARY] = [256, 257, 264];

export const CONFIG = {
  model_type: "llama",
  architectures: ["LlamaForCausalLM"],
  vocab_size: VOCABULARY,
  hidden_size: WIDTH,
  intermediate_size: MLP_WIDTH,
  num_hidden_layers: LAYERS,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 400,
  tie_word_embeddings: false,
  eos_token_id: STOP,
};

export const TEMPLATE = `{% for message in messages %}
{% if message.role == "tool" %}{{ raise_exception("no tools here") }}{% endif %}
{{ bos_token }}{{ message.role }}: {{ message.content }}{{ eos_token }}
{%- endfor %}
{% if add_generation_prompt %}{{ bos_token }}assistant: {{ opening }}{% endif %}`;

/** By name. */
export function tensorShapes() {
  const shapes = {
    "model.embed_tokens.weight": [VOCABULARY, WIDTH],
    "model.norm.weight": [WIDTH],
    "lm_head.weight": [VOCABULARY, WIDTH],
  };
  const ofLayer = {
    input_layernorm: [WIDTH],
    "self_attn.q_proj": [WIDTH, WIDTH],
    "self_attn.k_proj": [KEY_WIDTH, WIDTH],
    "self_attn.v_proj": [KEY_WIDTH, WIDTH],
    "self_attn.o_proj": [WIDTH, WIDTH],
    post_attention_layernorm: [WIDTH],
    "mlp.gate_proj": [MLP_WIDTH, WIDTH],
    "mlp.up_proj": [MLP_WIDTH, WIDTH],
    "mlp.down_proj": [WIDTH, MLP_WIDTH],
  };
  for (let layer = 0; layer < LAYERS; ++layer) {
    for (const [name, shape] of Object.entries(ofLayer)) shapes[`model.layers.${layer}.${name}.weight`] = shape;
  }
  return shapes;
}

/** They depend only on the name. */
function elementsOf(name, shape) {
  let state = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 2147483647, 1);
  return Float32Array.from({ length: shape.reduce((a, b) => a * b) }, () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647 - 0.5 + (shape.length === 1 ? 1 : 0);
  });
}

/** `edit` may change the header before it is written. */
export function safetensors(shapes = tensorShapes(), edit = () => {}) {
  const header = { __metadata__: { format: "pt" } };
  const parts = [];
  let end = 0;
  for (const [name, shape] of Object.entries(shapes)) {
    const bytes = Buffer.from(elementsOf(name, shape).buffer);
    header[name] = { dtype: "F32", shape, data_offsets: [end, end + bytes.length] };
    parts.push(bytes);
    end += bytes.length;
  }
  edit(header);
  const text = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text, ...parts]);
}

function byteTokenizer() {
  // Byte-level tokenizers spell a byte as itself if that is a visible character, and as one from U+0100 on otherwise.
  const isVisible = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const vocab = {};
  for (let byte = 0, standIn = 256; byte < 256; ++byte) {
    vocab[String.fromCharCode(isVisible(byte) ? byte : standIn++)] = byte;
  }
  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: true, use_regex: true };
  return {
    added_tokens: [
      { id: START, content: "<s>", special: true },
      { id: STOP, content: "</s>", special: true },
    ],
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: "BPE", vocab, merges: [] },
  };
}

/** The files by name. A change is a file's contents, an object for JSON, or null to leave the file out. */
export function checkpointFiles(changes = {}) {
  const files = {
    "config.json": CONFIG,
    "model.safetensors": safetensors(),
    "tokenizer.json": byteTokenizer(),
    "tokenizer_config.json": { bos_token: "<s>", eos_token: { content: "</s>" }, chat_template: TEMPLATE },
    ...changes,
  };
  const bytesOf = (file) => Buffer.from(file.constructor === Object ? JSON.stringify(file, null, 2) : file);
  return Object.fromEntries(
    Object.entries(files).flatMap(([name, file]) => (file === null ? [] : [[name, bytesOf(file)]])),
  );
}

/** The changes that put the same tensors in two shards. */
export function sharding() {
  const shards = [{}, {}];
  const weight_map = {};
  for (const [i, [name, shape]] of Object.entries(tensorShapes()).entries()) {
    shards[i % 2][name] = shape;
    weight_map[name] = `model-${i % 2}.safetensors`;
  }
  return {
    "model.safetensors": null,
    "model.safetensors.index.json": { weight_map },
    "model-0.safetensors": safetensors(shards[0]),
    "model-1.safetensors": safetensors(shards[1]),
  };
}
