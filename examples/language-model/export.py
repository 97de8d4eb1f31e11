#!/usr/bin/env python3
"""Export a language model of any family with transformers' own cache wrapper.

Writes OUT/model.pt2, with the tokenizer and the generation config beside it.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations.executorch import TorchExportableModuleForDecoderOnlyLM


def export(name: str, out: Path, max_context: int) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
    AutoTokenizer.from_pretrained(name).save_pretrained(out)
    model.generation_config.save_pretrained(out)

    model.generation_config.update(use_cache=True, cache_implementation="static")
    wrapper = TorchExportableModuleForDecoderOnlyLM(model, batch_size=1, max_cache_len=max_context)
    # One method reads both a piece of the prompt and each later token.
    count = torch.export.Dim("count", min=1, max=min(128, max_context - 1))
    program = wrapper.export(
        input_ids=torch.zeros(1, 3, dtype=torch.int64),
        cache_position=torch.arange(3),
        dynamic_shapes={"input_ids": {1: count}, "cache_position": {0: count}},
        strict=False,
    )
    torch.export.save(program, out / "model.pt2")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a name on Hugging Face, or a folder")
    parser.add_argument("out", type=Path)
    parser.add_argument("--max-context", type=int, default=1024, help="default: %(default)s")
    args = parser.parse_args()
    export(args.model, args.out, args.max_context)
