#!/usr/bin/env python3
"""Generate greedily with ExecuTorch's own TextLLMRunner, and write the tokens' texts and the speeds as JSON.

It is a process of its own because the runner prints as it goes, and aborts on what it does not expect.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401  Registers the llama:: kernels.
from executorch.extension.llm.runner import GenerationConfig, Stats, TextLLMRunner
from executorch.kernels import quantized  # noqa: F401  Registers the quantized embeddings that export_llm writes.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ["program", "tokenizer", "prompt", "count", "out"]:
        parser.add_argument(name)
    args = parser.parse_args()
    pieces: list[str] = []
    rates: dict[str, float] = {}

    def note(stats: Stats) -> None:
        prefill_ms = stats.prompt_eval_end_ms - stats.inference_start_ms
        rates["prefill"] = 1000 * stats.num_prompt_tokens / max(prefill_ms, 1)
        rates["decode"] = 1000 * stats.num_generated_tokens / max(stats.inference_end_ms - stats.prompt_eval_end_ms, 1)

    config = GenerationConfig(echo=False, max_new_tokens=int(args.count), temperature=0)
    TextLLMRunner(args.program, args.tokenizer).generate(args.prompt, config, pieces.append, note)
    Path(args.out).write_text(json.dumps({"pieces": pieces, **rates}))


if __name__ == "__main__":
    main()
