#!/usr/bin/env python3
"""Export small versions of many more architectures than the zoo has.

more_models.py OUT [--decomposed] [NAME ...]
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from zoo import Case, FirstOutput, Registry, enliven, hub, main, text_case

SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}
TEXT = SMALL | {"vocab_size": 1000, "pad_token_id": 1}
DECODER = TEXT | {"num_key_value_heads": 2, "head_dim": 16}
EXPERTS = DECODER | {"num_local_experts": 4, "num_experts_per_tok": 2}
SEQ2SEQ = {"d_model": 64} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 1, "attention_heads": 4, "ffn_dim": 96}.items()
}
SPEECH = SMALL | {"conv_dim": [16] * 7}


def up_to(maximum: int, minimum: int = 2) -> Any:
    return Dim.DYNAMIC(min=minimum, max=maximum)


def tensor_case(module: nn.Module, shapes: Sequence[Sequence[int]]) -> Case:
    """A model of one tensor, whose dims vary between the sizes in `shapes`."""
    enliven(module, torch.randn(4, *shapes[0][1:]))
    dims = {d: up_to(max(n), min(n)) for d, n in enumerate(zip(*shapes, strict=True)) if len(set(n)) > 1}
    dynamic = {"inputs": (dims,)} if isinstance(module, FirstOutput) else (dims,)
    return Case(module, [(torch.randn(*shape),) for shape in shapes], dynamic if dims else None)


def images(size: int) -> list[tuple[int, ...]]:
    return [(2, 3, size, size), (3, 3, size, size)]


ANY_IMAGE = [(1, 3, 96, 128), (1, 3, 161, 97)]


def torchvision_case(name: str, shapes: Sequence[Sequence[int]], part: str = "", **options: Any) -> Case:
    import torchvision

    return tensor_case(torchvision.models.get_model(name, **options).get_submodule(part), shapes)


def built(make: Callable[[Any], nn.Module], shapes: Sequence[Sequence[int]]) -> Case:
    import torchvision

    return tensor_case(make(torchvision.models), shapes)


def timm_case(name: str, size: int, **options: Any) -> Case:
    import timm

    return tensor_case(timm.create_model(name, num_classes=10, **options), images(size))


def encoder(kind: str, **config: Any) -> Case:
    return text_case(hub("AutoModel", kind, **config))


def decoder(kind: str, **config: Any) -> Case:
    return text_case(hub("AutoModelForCausalLM", kind, **config), use_cache=False)


def hub_case(auto_class: str, kind: str, name: str, shapes: Sequence[Sequence[int]], **config: Any) -> Case:
    return tensor_case(FirstOutput(hub(auto_class, kind, **config), [name]), shapes)


def sees(kind: str, shapes: Sequence[Sequence[int]], auto_class: str = "AutoModel", **config: Any) -> Case:
    return hub_case(auto_class, kind, "pixel_values", shapes, **config)


def hears(kind: str, **config: Any) -> Case:
    return hub_case("AutoModel", kind, "input_values", [(1, 8000), (1, 12345)], **config)


def tokens(length: int) -> Tensor:
    return torch.randint(5, 1000, (1, length))


def translator(kind: str, **config: Any) -> Case:
    model = enliven(hub("AutoModelForSeq2SeqLM", kind, vocab_size=1000, **config))
    module = FirstOutput(model, ["input_ids", "decoder_input_ids"], use_cache=False).eval()
    calls = [(tokens(12), tokens(5)), (tokens(30), tokens(41))]
    return Case(module, calls, {"inputs": ({1: up_to(64)}, {1: up_to(64)})})


def whisper() -> Case:
    model = enliven(hub("AutoModelForSpeechSeq2Seq", "whisper", max_source_positions=50, **SEQ2SEQ))
    module = FirstOutput(model, ["input_features", "decoder_input_ids"], use_cache=False).eval()
    return Case(module, [(torch.randn(1, 80, 100), tokens(n)) for n in (4, 9)], {"inputs": (None, {1: up_to(16)})})


def image_and_text(kind: str) -> Case:
    model = hub("AutoModel", kind, text_config=TEXT, vision_config=SMALL | {"image_size": 64})
    module = FirstOutput(enliven(model), ["input_ids", "pixel_values"]).eval()
    calls = [(tokens(n).view(2, -1), torch.randn(3, 3, 64, 64)) for n in (12, 30)]
    return Case(module, calls, {"inputs": ({1: up_to(32)}, None)})


def state_space(kind: str, **config: Any) -> Case:
    model = hub("AutoModelForCausalLM", kind, hidden_size=32, num_hidden_layers=2, vocab_size=1000, **config)
    return Case(FirstOutput(enliven(model), ["input_ids"], use_cache=False).eval(), [(tokens(6),)])


def fixed_length(kind: str, **config: Any) -> Case:
    return Case(FirstOutput(enliven(hub("AutoModel", kind, **config)), ["input_ids"]).eval(), [(tokens(24),)])


def cached_decoding() -> Case:
    from transformers import GenerationConfig
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    model = enliven(hub("AutoModelForCausalLM", "llama", **DECODER))
    cache = {"batch_size": 1, "max_cache_len": 32}
    model.generation_config = GenerationConfig(use_cache=True, cache_implementation="static", cache_config=cache)
    calls = [(tokens(count), torch.arange(start, start + count)) for start, count in [(0, 5), (5, 2), (7, 3)]]
    module = FirstOutput(TorchExportableModuleWithStaticCache(model), ["input_ids", "cache_position"])
    return Case(module, calls, {"inputs": ({1: up_to(16)}, {0: up_to(16)})}, decomposes=False)


def detr(kind: str, shapes: Sequence[Sequence[int]]) -> Case:
    backbone = {"model_type": "resnet", "depths": [1] * 4, "hidden_sizes": [16] * 4, "out_features": ["stage4"]}
    config = SEQ2SEQ | {"decoder_layers": 2}  # Deformable DETR cannot be built with one.
    return sees(kind, shapes, "AutoModelForObjectDetection", backbone_config=backbone, num_queries=10, **config)


class Flow(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x, x.roll(3, -1), num_flow_updates=2)[-1]


def raft() -> Case:
    return built(lambda m: Flow(m.optical_flow.raft_small()), [(1, 3, 128, 128)])


class Translator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = nn.Transformer(32, 4, 2, 2, 48, batch_first=True)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        padding, future = source[..., 0] > 1, nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding, "tgt_mask": future}
        return self.model(source, target, tgt_is_causal=True, **masks)


def transformer() -> Case:
    calls = [(torch.randn(2, n, 32), torch.randn(2, m, 32)) for n, m in [(9, 5), (20, 31)]]
    return Case(enliven(Translator()), calls, ({1: up_to(32)}, {1: up_to(32)}))


CLIP = [(1, 3, 8, 32, 32)]
NO_DOWNLOAD = {"weights_backbone": None}
DENSE = partial(built, lambda m: m.DenseNet(8, (2, 2, 2), 16))
MAXVIT = partial(built, lambda m: m.MaxVit((64, 64), 16, 2, [16, 32], [1, 1], 8, 0.0))
SWIN_V2 = partial(
    built,
    lambda m: m.SwinTransformer(
        [4, 4], 16, [2, 2], [2, 2], [4, 4],
        block=m.swin_transformer.SwinTransformerBlockV2, downsample_layer=m.swin_transformer.PatchMergingV2,
    ),
)  # fmt: skip
SWIN_3D = partial(built, lambda m: m.video.SwinTransformer3d([2, 4, 4], 16, [2, 2], [2, 2], [2, 4, 4]))


MODELS: Registry = {
    "densenet": partial(DENSE, ANY_IMAGE),
    "googlenet": partial(torchvision_case, "googlenet", images(64), aux_logits=False, init_weights=False),
    "inception_v3": partial(torchvision_case, "inception_v3", images(107), aux_logits=False, init_weights=False),
    "maxvit": partial(MAXVIT, images(64)),
    "mnasnet": partial(torchvision_case, "mnasnet0_5", images(64)),
    "regnet": partial(torchvision_case, "regnet_y_400mf", images(64)),
    "shufflenet": partial(torchvision_case, "shufflenet_v2_x0_5", images(64)),
    "squeezenet": partial(torchvision_case, "squeezenet1_1", ANY_IMAGE),
    "swin_v2": partial(SWIN_V2, [(1, 3, 56, 56)]),
    "lraspp": partial(torchvision_case, "lraspp_mobilenet_v3_large", ANY_IMAGE, **NO_DOWNLOAD),
    "faster_rcnn_backbone": partial(
        torchvision_case, "fasterrcnn_mobilenet_v3_large_fpn", ANY_IMAGE, "backbone", **NO_DOWNLOAD
    ),
    "ssdlite_backbone": partial(
        torchvision_case, "ssdlite320_mobilenet_v3_large", images(160), "backbone", **NO_DOWNLOAD
    ),
    "mc3": partial(torchvision_case, "mc3_18", CLIP),
    "s3d": partial(torchvision_case, "s3d", [(1, 3, 16, 64, 64)], "features"),
    "swin3d": partial(SWIN_3D, CLIP),
    "raft": raft,
    "beit": partial(timm_case, "beit_base_patch16_224", 64, img_size=64, depth=2, embed_dim=48),
    "cait": partial(timm_case, "cait_xxs24_224", 64, img_size=64, depth=2),
    "coatnet": partial(timm_case, "coatnet_pico_rw_224", 64, img_size=64),
    "convnext_v2": partial(timm_case, "convnextv2_atto", 64, depths=(1, 1, 1, 1)),
    "davit": partial(timm_case, "davit_tiny", 64, depths=(1, 1, 1, 1), embed_dims=(24, 48, 96, 96)),
    "edgenext": partial(timm_case, "edgenext_xx_small", 64),
    "efficientformer": partial(timm_case, "efficientformerv2_s0", 64, img_size=64),
    "efficientnet_same": partial(timm_case, "tf_efficientnet_lite0", 65),
    "efficientvit": partial(timm_case, "efficientvit_b0", 64),
    "eva": partial(timm_case, "eva02_tiny_patch14_224", 56, img_size=56, depth=2),
    "focalnet": partial(timm_case, "focalnet_tiny_srf", 64),
    "ghostnet": partial(timm_case, "ghostnetv2_100", 64),
    "halonet": partial(timm_case, "eca_halonext26ts", 256),
    "levit": partial(timm_case, "levit_128s", 112, img_size=112, depth=(1, 1, 1)),
    "mixer": partial(timm_case, "mixer_s32_224", 64, img_size=64),
    "mobilevit": partial(timm_case, "mobilevit_xxs", 96),
    "nfnet": partial(timm_case, "test_nfnet", 64),
    "poolformer": partial(timm_case, "poolformer_s12", 64),
    "resnest": partial(timm_case, "resnest14d", 64),
    "xcit": partial(timm_case, "xcit_nano_12_p16_224", 64, depth=2),
    "albert": partial(encoder, "albert", **TEXT),
    "deberta_v2": partial(
        encoder, "deberta-v2", relative_attention=True, position_buckets=32, pos_att_type=["p2c", "c2p"], **TEXT
    ),
    "distilbert": partial(encoder, "distilbert", dim=64, n_layers=2, n_heads=4, hidden_dim=96, vocab_size=1000),
    "fnet": partial(fixed_length, "fnet", **TEXT),
    "convbert": partial(encoder, "convbert", **TEXT),
    "mobilebert": partial(fixed_length, "mobilebert", num_hidden_layers=1, vocab_size=1000),
    "xlnet": partial(fixed_length, "xlnet", d_model=64, n_layer=1, n_head=4, d_inner=96, vocab_size=1000),
    "modernbert": partial(encoder, "modernbert", local_attention=16, **TEXT),
    "mpnet": partial(encoder, "mpnet", **TEXT),
    "roberta": partial(encoder, "roberta", **TEXT),
    "bloom": partial(decoder, "bloom", hidden_size=64, n_layer=2, n_head=4, vocab_size=1000),
    "falcon": partial(decoder, "falcon", **TEXT),
    "gemma2": partial(decoder, "gemma2", sliding_window=16, **DECODER),
    "gemma3": partial(decoder, "gemma3_text", sliding_window=16, **DECODER),
    "gpt_neox": partial(decoder, "gpt_neox", **TEXT),
    "gptj": partial(decoder, "gptj", n_embd=64, n_layer=2, n_head=4, rotary_dim=8, vocab_size=1000),
    "mistral": partial(decoder, "mistral", sliding_window=16, **DECODER),
    "mixtral": partial(decoder, "mixtral", **EXPERTS),
    "opt": partial(decoder, "opt", ffn_dim=96, word_embed_proj_dim=32, **TEXT),
    "phi": partial(decoder, "phi", **TEXT),
    "phi3": partial(decoder, "phi3", **TEXT),
    "qwen2": partial(decoder, "qwen2", **DECODER),
    "qwen3": partial(decoder, "qwen3", **DECODER),
    "deepseek_v3": partial(
        decoder, "deepseek_v3", first_k_dense_replace=1, n_routed_experts=8, n_group=2, topk_group=1,
        num_experts_per_tok=2, moe_intermediate_size=16, q_lora_rank=16, kv_lora_rank=16, num_key_value_heads=4, **TEXT,
    ),
    "gpt_oss": partial(decoder, "gpt_oss", sliding_window=16, **EXPERTS),
    "llama4": partial(fixed_length, "llama4_text", use_cache=False, intermediate_size_mlp=96, **EXPERTS),
    "lfm2": partial(decoder, "lfm2", full_attn_idxs=[1], num_key_value_heads=2, **TEXT),
    "cached_llama": cached_decoding,
    "rwkv": partial(state_space, "rwkv"),
    "mamba": partial(state_space, "mamba"),
    "mamba2": partial(state_space, "mamba2", num_heads=4, head_dim=16, n_groups=2, state_size=8, chunk_size=4),
    "bart": partial(translator, "bart", **SEQ2SEQ),
    "t5": partial(translator, "t5", d_model=64, d_kv=16, d_ff=96, num_layers=1, num_heads=4),
    "whisper": whisper,
    "clip": partial(image_and_text, "clip"),
    "siglip": partial(image_and_text, "siglip"),
    "detr": partial(detr, "detr", ANY_IMAGE),
    "deformable_detr": partial(detr, "deformable_detr", ANY_IMAGE[:1]),  # Its export fixes the feature maps' sizes.
    "dinov2": partial(sees, "dinov2", [(1, 3, 70, 98), (1, 3, 126, 56)], **SMALL),
    "segformer": partial(sees, "segformer", ANY_IMAGE, "AutoModelForSemanticSegmentation", depths=[1, 1, 1, 1]),
    "sam": partial(
        sees, "sam_vision_model", [(1, 3, 96, 96)], image_size=96, window_size=4, global_attn_indexes=[1], **SMALL
    ),
    "yolos": partial(sees, "yolos", ANY_IMAGE, "AutoModelForObjectDetection", **SMALL),
    "hubert": partial(hears, "hubert", **SPEECH),
    "wavlm": partial(hears, "wavlm", **SPEECH),
    "conformer": partial(hears, "wav2vec2-conformer", **SPEECH),
    "transformer": transformer,
}  # fmt: skip

if __name__ == "__main__":
    main(MODELS)
