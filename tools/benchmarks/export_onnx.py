"""export_onnx.py MODEL.pt2 OUT.onnx: the same graph and weights, through PyTorch's ONNX exporter."""

import sys

import torch

if __name__ == "__main__":
    model, out = sys.argv[1:]
    torch.onnx.export(torch.export.load(model), (), out, dynamo=True, external_data=False, verbose=False)
