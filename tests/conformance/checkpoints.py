#!/usr/bin/env python3
"""Tiny random checkpoints of each family, with transformers' logits. Writes OUT/NAME/{checkpoint,call_K} for check.py.

The calls read a long text in uneven pieces, far past each sliding window.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

PIECES = [1, 5, 1, 128, 128, 37, 1, 1, 128, 70, 20, 1, 100, 1]
SHARED = {
    "vocab_size": 320,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 640,
    "pad_token_id": None,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 128}
LONGROPE = {"type": "longrope", "short_factor": [1, 1.1, 1.3, 1.5, 2, 3], "long_factor": [1, 2, 4, 8, 16, 32]}


@dataclass
class Checkpoint:
    family: str
    settings: dict[str, Any] = field(default_factory=dict)
    dtype: torch.dtype = torch.float32
    # Keys as older releases of transformers wrote them, in place of `rope_parameters` and `layer_types`.
    older_keys: dict[str, Any] | None = None
    shard_size: str = "1GB"


CHECKPOINTS = {
    "llama": Checkpoint("llama", {"tie_word_embeddings": True}, torch.bfloat16),
    "llama_biases": Checkpoint(
        "llama",
        {"attention_bias": True, "mlp_bias": True, "head_dim": 24, "num_key_value_heads": 4, "hidden_act": "gelu"},
        older_keys={"rope_theta": 5000, "rope_scaling": {"type": "linear", "factor": 2.5}},
    ),
    "llama3": Checkpoint(
        "llama",
        dtype=torch.float16,
        older_keys={"rope_theta": 500000.0, "rope_scaling": {"rope_type": "llama3", **LLAMA3}},
        shard_size="40KB",
    ),
    "mistral": Checkpoint("mistral", {"sliding_window": 24}),
    # Its window and one call's tokens are more than the context, so its cache is no ring.
    "mistral_wide_window": Checkpoint("mistral", {"sliding_window": 560, "num_key_value_heads": 1}),
    "qwen2": Checkpoint("qwen2", {"use_sliding_window": True, "sliding_window": 30, "max_window_layers": 2}),
    "qwen2_unused_window": Checkpoint("qwen2", older_keys={"sliding_window": 8, "max_window_layers": 1}),
    "qwen3": Checkpoint("qwen3", {"head_dim": 32, "tie_word_embeddings": True}, torch.bfloat16),
    "gemma3": Checkpoint(
        "gemma3_text",
        {
            "head_dim": 32,
            "sliding_window": 16,
            "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
            "query_pre_attn_scalar": 48,
            "final_logit_softcapping": 3.0,
        },
    ),
    "gemma3_older": Checkpoint(
        "gemma3_text",
        {"head_dim": 16, "sliding_window": 200, "query_pre_attn_scalar": 16},
        torch.bfloat16,
        older_keys={
            "sliding_window_pattern": 3,
            "rope_theta": 200000,
            "rope_local_base_freq": 300,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        },
    ),
    "phi3": Checkpoint("phi3", {"sliding_window": 47}),
    "phi3_longrope": Checkpoint(
        "phi3",
        {"max_position_embeddings": 5120, "original_max_position_embeddings": 640},
        older_keys={"partial_rotary_factor": 0.75, "rope_scaling": LONGROPE},
    ),
}


def edit_json(path: Path, edit: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    path.write_text(json.dumps(edit(json.loads(path.read_text())), indent=2))


def save(checkpoint: Checkpoint, folder: Path) -> None:
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(checkpoint.family, **SHARED | checkpoint.settings))
    # As they are made, biases and gains would hide a mistake, and attention would be almost even.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
    model.to(checkpoint.dtype).save_pretrained(folder, max_shard_size=checkpoint.shard_size)
    if (older := checkpoint.older_keys) is not None:
        newer = {"rope_parameters", "layer_types", "_sliding_window_pattern"}
        edit_json(folder / "config.json", lambda config: {k: v for k, v in config.items() if k not in newer} | older)


def save_calls(case: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(case / "checkpoint", dtype=torch.float32)
    tokens = torch.randint(model.config.vocab_size, (1, sum(PIECES)))
    with torch.no_grad():
        logits = model(tokens, use_cache=False).logits
    start = 0
    for k, count in enumerate(PIECES):
        call = case / f"call_{k}"
        call.mkdir(exist_ok=True)
        np.save(call / "input_0.npy", tokens[:, start : start + count].numpy())
        np.save(call / "input_1.npy", np.array([start]))
        start += count
        np.save(call / "expected_0.npy", logits[:, start - 1].numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    logging.disable_progress_bar()
    for name, checkpoint in CHECKPOINTS.items():
        save(checkpoint, out / name / "checkpoint")
        save_calls(out / name)


if __name__ == "__main__":
    main()
