"""export.py FOLDER: saves a 5 GB transformer of distinct random weights as a case for large.test.js."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

WIDTH, LAYERS, WORDS = 2048, 24, 30_000

torch.manual_seed(0)
layers = [nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, batch_first=True, norm_first=True) for _ in range(LAYERS)]
model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers).eval()
ids = torch.randint(WORDS, (1, 8))

call = Path(sys.argv[1], "call_0")
call.mkdir(parents=True, exist_ok=True)
np.save(call / "input_0.npy", ids.numpy())
np.save(call / "expected_0.npy", model(ids).detach().numpy())
torch.export.save(torch.export.export(model, (ids,)), call.parent / "model.pt2")
