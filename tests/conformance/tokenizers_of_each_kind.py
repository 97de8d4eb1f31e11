"""Small tokenizers with the pipelines that the families use, and texts and chats to try them on."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

TEXTS = [
    "Hello, world! It's 3.14159 o'clock; they'LL say 1234567 .",
    "Crème brûlée, naïve façade, Ångström, İstanbul, e\u0301 and ß",
    "猫が好きです。我喜欢猫。고양이 좋아요\u3000\uff46\uff55",
    "😀 👩‍👩‍👧‍👦 🇳🇴 ❤️!",
    "def f(x):\n\tif x <= 0:\r\n        return {'a': [1, 2]}  # done\n\n\n",
    "  leading and trailing  ",
    "مرحبا नमस्ते Привет \u00a0\u2028\u0085 end",
]
CHATS = [
    [{"role": "user", "content": TEXTS[2]}],
    [{"role": "system", "content": TEXTS[1]}, {"role": "user", "content": TEXTS[4]}],
    [
        {"role": "user", "content": TEXTS[5]},
        {"role": "assistant", "content": TEXTS[3]},
        {"role": "user", "content": "{{ bos_token }} {% raw %}"},
    ],
]
TEMPLATE = """{{- bos_token }}
{%- set state = namespace(system='') %}
{% for message in messages %}
    {% if message.role == 'system' %}
        {% set state.system = message['content'] | trim + '\\n\\n' %}
    {% else %}
[{{ message.role | upper }} {{ loop.index0 % 2 }}] {{ state.system ~ message.content.strip() }}{{ eos_token }}
        {% set state.system = '' %}
    {% endif %}
{% endfor %}
{% if add_generation_prompt and messages[-1].role != 'assistant' %}[ASSISTANT]{% endif %}
"""
SPECIAL = ["<unk>", "<s>", "</s>"]
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
WORDS += r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def trained(tokenizer: Tokenizer, size: int, **options) -> Tokenizer:
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=SPECIAL, show_progress=False, **options)
    tokenizer.train_from_iterator([*TEXTS[:2], TEXTS[4], Path(__file__).read_text().split("TEXTS")[0]], trainer)
    return tokenizer


def byte_level() -> Tokenizer:
    """As in Llama 3 and Qwen."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    bytes_as_letters = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(WORDS), "isolated"), bytes_as_letters]
    )
    tokenizer.decoder = decoders.ByteLevel()
    return trained(tokenizer, 320, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())


def byte_fallback() -> Tokenizer:
    """As in Mistral, Phi-3 and Gemma."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    vocabulary = trained(learner, 64, limit_alphabet=40).get_vocab()
    vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    merges = [(token[0], token[1]) for token in sorted(vocabulary) if len(token) == 2]
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = learner.pre_tokenizer
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer


def only_ascii() -> Tokenizer:
    """Each of its 320 tokens is whole characters, as the Python binding of ExecuTorch's runner needs."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    merges = [(first, second) for first in letters for second in letters][: 320 - len(SPECIAL) - len(letters)]
    tokens = [*SPECIAL, *letters, *("".join(pair) for pair in merges)]
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def save(make: Callable[[], Tokenizer], folder: Path) -> None:
    special = dict(zip(["unk_token", "bos_token", "eos_token"], SPECIAL, strict=True))
    PreTrainedTokenizerFast(tokenizer_object=make(), chat_template=TEMPLATE, **special).save_pretrained(folder)
