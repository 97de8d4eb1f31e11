"""Export pretrained GPT-2 with a key-value cache as state: export.py FOLDER [PROMPT]

Also writes the prompt's tokens, the vocabulary, and the text that Hugging Face's greedy search continues it with.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

CONTEXT = 128
NEW_TOKENS = 48


class CachedBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block, self.heads = block, block.attn.num_heads
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(1, self.heads, CONTEXT, block.attn.head_dim))

    def forward(self, x: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
        block = self.block
        parts = block.attn.c_attn(block.ln_1(x)).chunk(3, -1)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        self.keys[:, :, positions] = key
        self.values[:, :, positions] = value
        attended = nn.functional.scaled_dot_product_attention(query, self.keys, self.values, visible)
        x = x + block.attn.c_proj(attended.transpose(1, 2).flatten(2))
        return x + block.mlp(block.ln_2(x))


class Decoder(nn.Module):
    """Takes the next tokens, the first of which is at position `start`, and scores the one after them."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        body = model.transformer
        self.tokens, self.positions, self.norm, self.head = body.wte, body.wpe, body.ln_f, model.lm_head
        self.blocks = nn.ModuleList(map(CachedBlock, body.h))

    def forward(self, ids: Tensor, start: Tensor) -> Tensor:
        positions = start + torch.arange(ids.shape[1])
        visible = torch.arange(CONTEXT) <= positions[:, None]
        x = self.tokens(ids) + self.positions(positions)
        for block in self.blocks:
            x = block(x, positions, visible)
        return self.head(self.norm(x[:, -1]))


def main(folder: Path, prompt: str = "The best way to take a model to a device is") -> None:
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2").eval()
    ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
    pieces = [tokenizer.decode([token]) for token in range(len(tokenizer))]
    greedy = model.generate(ids, do_sample=False, max_new_tokens=NEW_TOKENS, eos_token_id=None, pad_token_id=0)

    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "prompt.npy", ids.numpy())
    (folder / "vocabulary").write_bytes("\0".join(piece.replace("\0", "") for piece in pieces).encode())
    (folder / "expected.txt").write_text("".join(pieces[token] for token in greedy[0]) + "\n")

    example = (torch.zeros(1, 4, dtype=torch.int64), torch.tensor([0]))
    length = torch.export.Dim("length", min=1, max=CONTEXT)
    program = torch.export.export(Decoder(model).eval(), example, dynamic_shapes=({1: length}, None))
    torch.export.save(program, folder / "gpt2.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:3])
