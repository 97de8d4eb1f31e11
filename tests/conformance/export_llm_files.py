#!/usr/bin/env python3
"""Export a tiny random Llama with ExecuTorch's export_llm, and record what ExecuTorch's runtime answers.

Writes OUT/NAME/{program.pte,call_K}, ready for `check.py OUT --program program.pte`. The two in int4 are also kept
in tests/fixtures/executorch.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from executorch.examples.models.llama.export_llama_lib import export_llama
from executorch.examples.models.llama.llama_transformer import construct_transformer
from executorch.examples.models.llama.model_args import ModelArgs
from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401  Registers the llama:: kernels.
from executorch.extension.llm.export.config.llm_config import LlmConfig
from executorch.kernels import quantized  # noqa: F401  Registers the quantized embeddings.
from executorch.runtime import Runtime

TINY = {"dim": 64, "hidden_dim": 64, "n_layers": 2, "n_heads": 4, "n_kv_heads": 2, "vocab_size": 96, "norm_eps": 1e-5}
PIECES = [7, 1, 15, 15, 1]
RECIPES = ["llm", "int4_llm", "int4_llm_window"]


def export(recipe: str, params: Path, checkpoint: Path, program: Path, max_context: int = 64, chunk: int = 16) -> None:
    config = LlmConfig()
    config.base.params, config.base.checkpoint = str(params), str(checkpoint)
    config.base.metadata = json.dumps({"get_bos_id": 1, "get_eos_ids": [2]})
    config.model.use_kv_cache = config.model.use_sdpa_with_kv_cache = True
    config.export.max_seq_length, config.export.max_context_length = chunk, max_context
    config.export.output_name = str(program)
    config.backend.xnnpack.enabled = config.backend.xnnpack.extended_ops = True
    if recipe != "llm":
        config.quantization.qmode, config.quantization.group_size = "8da4w", 32
        config.quantization.embedding_quantize = "4,32"
    if recipe == "int4_llm_window":
        config.quantization.embedding_quantize = "8,0"
        config.model.local_global_attention = [16, 0]
    export_llama(config)


def record(case: Path) -> None:
    forward = Runtime.get().load_program(case / "program.pte").load_method("forward")
    start = 0
    for k, count in enumerate(PIECES):
        call = case / f"call_{k}"
        call.mkdir(exist_ok=True)
        inputs = [torch.randint(int(TINY["vocab_size"]), (1, count)), torch.tensor([start])]
        for i, tensor in enumerate(inputs):
            np.save(call / f"input_{i}.npy", tensor.numpy())
        np.save(call / "expected_0.npy", forward.execute(inputs)[0].numpy())
        start += count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", default=RECIPES)
    args = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        params, checkpoint = Path(scratch, "params.json"), Path(scratch, "weights.pth")
        params.write_text(json.dumps(TINY))
        model = construct_transformer(ModelArgs(**TINY))
        torch.save({name: p + 0.15 * torch.randn_like(p) for name, p in model.state_dict().items()}, checkpoint)
        for name in args.names:
            (args.out / name).mkdir(parents=True, exist_ok=True)
            export(name, params, checkpoint, args.out / name / "program.pte")
            record(args.out / name)


if __name__ == "__main__":
    main()
