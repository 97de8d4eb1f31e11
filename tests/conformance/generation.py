#!/usr/bin/env python3
"""Compare tokenizers, chat templates and greedy generation with transformers'. Run it with ExecuTorch's Python.

CHECKPOINTS is the folder that checkpoints.py wrote.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils import logging

import tokenizers_of_each_kind as kinds
from answers import Failure, compare, load_arrays, numbered

HERE = Path(__file__).parent
NATIVE = ["build/native/bin/ptec"]
NODE = ["node", "build/wasm/package/bin/ptec.js"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Explain at length why the sky is blue."


class ChunkSize(torch.nn.Module):
    def forward(self) -> int:
        return 50


def execute(*command: object, given: str | None = None) -> str:
    done = subprocess.run(
        [str(word) for word in command], input=given, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise Failure(f"exit {done.returncode} from {command}: {done.stderr[-2000:]}")
    return done.stdout


def expect(what: str, actual: Any, expected: Any) -> None:
    if actual != expected:
        raise Failure(f"{what}: {actual!r}, not {expected!r}")
    print(f"ok    {what}", flush=True)


def converted(model: Path, scratch: Path, *options: object) -> Path:
    execute(*NATIVE, "convert", model, "-o", scratch / "model.pte", *options)
    return scratch / "model.pte"


def greedy(folder: Path | str, prompt: list[int], count: int) -> list[int]:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = torch.tensor([prompt])
    output = model.generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=count, do_sample=False)
    return output[0, len(prompt) :].tolist()


def generated(cli: list[str], program: Path, count: int, *prompt: str) -> dict[str, Any]:
    return json.loads(execute(*cli, "generate", program, *prompt, "--max-tokens", count, "--json"))


def as_ids(tokens: list[int]) -> tuple[str, str]:
    return "--ids", ",".join(map(str, tokens))


def in_text_runner(program: Path, folder: Path, prompt: str, count: int) -> list[str]:
    out = program.with_suffix(".json")
    execute(sys.executable, HERE / "text_runner.py", program, folder / "tokenizer.json", prompt, count, out)
    return json.loads(out.read_text())["pieces"]


def check_tokenizer(name: str, folder: Path, program: Path) -> None:
    # This class follows tokenizer.json, as ptec does.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    chats = kinds.CHATS if tokenizer.chat_template else []
    request = json.dumps({"texts": kinds.TEXTS, "chats": chats})
    ours = json.loads(execute("node", HERE / "tokenize.mjs", program, given=request))
    ids = [tokenizer.encode(text) for text in kinds.TEXTS]
    texts = [tokenizer.decode(each, skip_special_tokens=True, clean_up_tokenization_spaces=False) for each in ids]
    rendered = [tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) for chat in chats]
    expect(f"{name}: ids", ours["ids"], ids)
    expect(f"{name}: streamed text", ours["streamed"], texts)
    expect(f"{name}: templates", ours["rendered"], rendered)
    expect(f"{name}: ids of chats", ours["chat_ids"], [tokenizer.encode(t, add_special_tokens=False) for t in rendered])


def check_llm_kernels(case: Path, scratch: Path) -> None:
    """check.py tries only what `--require-stock` writes on ExecuTorch. This is the default file."""
    from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401  Registers the llama:: kernels.
    from executorch.runtime import Runtime

    forward = Runtime.get().load_program(converted(case / "checkpoint", scratch)).load_method("forward")
    for call in numbered(case, "call"):
        logits = forward.execute([torch.from_numpy(array) for array in load_arrays(call, "input")])
        compare([logits[0].numpy()], load_arrays(call, "expected"), f"{case.name} {call.name}")
    print(f"ok    {case.name}: with ExecuTorch's LLM kernels", flush=True)


def check_greedy(name: str, folder: Path, program: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = "zyxwvutsrqponmzz" * 11
    tokens = tokenizer.encode(prompt)
    expected = greedy(folder, tokens, 40)
    expect(f"{name}: natively", generated(NATIVE, program, 40, *as_ids(tokens))["ids"], expected)
    expect(f"{name}: in Node", generated(NODE, program, 40, "--prompt", prompt)["ids"], expected)
    pieces = tokenizer.convert_ids_to_tokens(expected)
    expect(f"{name}: in TextLLMRunner", in_text_runner(program, folder, prompt, 40), pieces)


def check_tiny_models(checkpoints: Path, scratch: Path) -> None:
    for case in sorted(path.parent for path in checkpoints.glob("*/checkpoint")):
        check_llm_kernels(case, scratch)
    for family, kind in [("qwen3", kinds.byte_level), ("mistral", kinds.byte_fallback), ("gemma3", kinds.only_ascii)]:
        folder = shutil.copytree(checkpoints / family / "checkpoint", scratch / family)
        kinds.save(kind, folder)
        check = check_greedy if kind is kinds.only_ascii else check_tokenizer
        check(f"{family} with {kind.__name__}", folder, converted(folder, scratch))

    torch.manual_seed(0)
    sizes = {"vocab_size": 320, "n_embd": 32, "n_layer": 2, "n_head": 2}
    config = AutoConfig.for_model("gpt2", **sizes, bos_token_id=1, eos_token_id=2, initializer_range=0.3)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder := scratch / "gpt2")
    kinds.save(kinds.only_ascii, folder)
    execute(sys.executable, "examples/language-model/export.py", folder, folder, "--max-context", 300)
    # The runner aborts unless a method of the user's own gives it a plain number too.
    torch.export.save(torch.export.export(ChunkSize(), ()), chunk := folder / "chunk.pt2")
    program = converted(folder / "model.pt2", scratch, f"get_max_seq_len={chunk}", "--tokenizer", folder)
    check_greedy("gpt2 through its wrapper", folder, program)


def check_chat_model(scratch: Path) -> None:
    folder = Path(snapshot_download(CHAT_MODEL, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*"))
    program = converted(folder, scratch)
    check_tokenizer(CHAT_MODEL, folder, program)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    tokens = tokenizer.encode(prompt, add_special_tokens=False)
    expected = greedy(folder, tokens, 64)
    expect("the reply's length", len(expected), 64)
    reply = {"ids": expected, "text": tokenizer.decode(expected), "ending": "max-tokens"}
    expect("natively", generated(NATIVE, program, 64, *as_ids(tokens))["ids"], expected)
    expect("in Node", generated(NODE, program, 64, "--chat", QUESTION), reply)
    in_chromium = json.loads(execute("node", HERE / "chat_in_chromium.mjs", program, QUESTION, 64))
    expect("in Chromium", {key: in_chromium[key] for key in reply}, reply)
    expect("in TextLLMRunner", in_text_runner(program, folder, prompt, 64), [tokenizer.decode(i) for i in expected])
    said = execute("node", "examples/language-model/chat.js", program, given=f"{QUESTION}\n")
    expect("in the example", said[: len(reply["text"])], reply["text"])


def check_example(scratch: Path) -> None:
    name, folder = "openai-community/gpt2", scratch / "pretrained"
    execute(sys.executable, "examples/language-model/export.py", name, folder)
    program = converted(folder / "model.pt2", scratch, "--tokenizer", folder)
    check_tokenizer(name, folder, program)
    expected = greedy(name, tokens := [7454, 2402, 257, 640], 48)
    expect("GPT-2 in Node", generated(NODE, program, 48, "--prompt", "Once upon a time")["ids"], expected)
    expect("GPT-2 in C++", execute("build/native/bin/generate", program, 48, *tokens).split(), [*map(str, expected)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoints", type=Path, nargs="?", help="default: pretrained models from Hugging Face")
    checkpoints = parser.parse_args().checkpoints
    logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        if checkpoints:
            check_tiny_models(checkpoints, Path(scratch))
        else:
            check_chat_model(Path(scratch))
            check_example(Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"FAIL  {failure}")
