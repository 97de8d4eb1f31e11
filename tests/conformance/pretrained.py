#!/usr/bin/env python3
"""Models with trained weights from Hugging Face, on real inputs. Same usage and output as zoo.py.

Trained weights have outliers and saturated activations that random ones lack.
"""

from __future__ import annotations

from torch.export import Dim

from zoo import Case, FirstOutput, Registry, main

SENTENCES = [
    "The ferry leaves the harbour at dawn, unless fog keeps it at the pier until the tide turns.",
    "Hello!",
    "A compiler should either produce a correct program or explain why it cannot. " * 12,
]


def resnet18() -> Case:
    import timm
    from PIL import Image
    from sklearn.datasets import load_sample_images

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photographs = load_sample_images().images
    return Case(model, [(prepare(Image.fromarray(pixels))[None].contiguous(),) for pixels in photographs])


def minilm() -> Case:
    from transformers import AutoModel, AutoTokenizer

    name, inputs = "sentence-transformers/all-MiniLM-L6-v2", ["input_ids", "attention_mask"]
    tokenize = AutoTokenizer.from_pretrained(name)
    # Padded, so that the mask matters.
    encoded = [tokenize(text, padding=True, pad_to_multiple_of=8, return_tensors="pt") for text in SENTENCES]
    length = {1: Dim("length", min=2, max=256)}
    module = FirstOutput(AutoModel.from_pretrained(name), inputs).eval()
    return Case(module, [tuple(tokens[key] for key in inputs) for tokens in encoded], {"inputs": (length, length)})


PRETRAINED: Registry = {"resnet18_pretrained": resnet18, "minilm_pretrained": minilm}

if __name__ == "__main__":
    main(PRETRAINED)
