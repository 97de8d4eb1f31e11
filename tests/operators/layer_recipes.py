"""Recipes for the operators behind torch.nn; see recipes.py."""

from __future__ import annotations

from math import inf

import torch

from recipes import add, each
from tensors import Spec, chances, given, index, mask, positive, real

# Activations and dropout
add("gelu", *each("approximate", "none", "tanh"))
add("threshold", threshold=0.5)
add("glu", x=real(2, 4))
add("prelu", *each("y", real(3), real(1)), x=real(2, 3, 1))
add("_prelu_kernel", y=real(3))
add(".*dropout", p=0.5)
add("_masked_softmax", y=given([[False, True, False], [True, False, False]]), dim=1, mask_type=2)
add("_safe_softmax", x=given([[1, 2.0], [-inf, -inf]]))

# Convolutions, pools, padding and resizing, over one to three dims
for n in (1, 2, 3):
    image, ones = real(1, 2, *[4, 3, 2][:n]), [1] * n
    weights = {"x": image, "weight": real(2, 1, *[2] * n), "bias": real(2), "groups": 2}
    flags = {"benchmark": False, "deterministic": False, "cudnn_enabled": False, "allow_tf32": False}
    geometry = {"stride": [2] * n, "padding": ones, "dilation": ones, "output_padding": [0] * n}
    add(f"conv(_transpose)?{n}d|_?convolution", *each("transposed", False, True), **weights, **geometry, **flags)
    add(rf"conv{n}d\.padding|_convolution_mode", **weights, stride=ones, padding="same", dilation=ones)
    edges = {"stride": [2] * n, "padding": ones, "ceil_mode": True, "count_include_pad": False}
    add(f"(avg|max)_pool{n}d(_with_indices)?", {}, edges, x=image, kernel_size=[2] * n)
    add(f"_?adaptive_(avg|max)_pool{n}d", *each("output_size", ones, [3, 2, 2][:n]), x=image)
    add(f"(reflection|replication)_pad{n}d", x=real(1, *[3, 2, 2][:n]), padding=[1, 0] * n)
    add(f"_?upsample_.*{n}d(_aa)?", *each("align_corners", False, True), x=image, output_size=[3, 4, 1][:n])
    add(rf"_?upsample_.*{n}d(_aa)?\.vec", x=real(1, 1, *[2] * n), scale_factors=[1.5] * n)
    size = {"output_size": [1, 2, 2][-n:], "stride": ones, "padding": [0] * n}
    add(f"max_unpool{n}d", x=real(1, *ones[1:], 2), y=given([3, 1]).reshaped(1, *ones[1:], 2), **size)
    modes = [{"interpolation_mode": mode, "padding_mode": mode, "align_corners": mode == 1} for mode in (0, 1, 2)]
    add(f"grid_sampler(_{n}d)?", *modes, x=image, y=real(1, *ones[1:], 3, n))
    windows = {"kernel_size": [2, 2, 1][:n], "output_size": [3, 2, 2][:n], "random_samples": chances(1, 2, n)}
    add(f"fractional_max_pool{n}d", x=real(1, 2, *[5, 4, 3][:n]), **windows)
add("conv_tbc", x=real(3, 1, 2), y=real(2, 2, 1), z=real(1), pad=1)
add("pad|_pad_circular", *each("mode", "constant", "reflect", "replicate", "circular"), x=real(1, 2, 3), pad=[2, 1])
add("pixel_shuffle|pixel_unshuffle|(native_)?channel_shuffle", x=real(1, 4, 2, 2), y=2)
PATCHES = {"kernel_size": [2, 2], "dilation": [1, 1], "padding": [0, 1], "stride": [1, 2]}
add("im2col", x=real(1, 1, 3, 2), **PATCHES)
add("col2im", x=real(1, 4, 4), output_size=[3, 2], **PATCHES)
add("affine_grid_generator", *each("align_corners", False, True), x=real(1, 2, 3), size=[1, 1, 2, 3])

# Normalisation
AFFINE = {"x": real(2, 2, 3), "weight": real(2), "bias": real(2)}
add("(?!.*no_stats).*batch_norm.*", **AFFINE, running_mean=real(2), running_var=positive(2))
add(r"_native_batch_norm_legit\.no_stats|instance_norm", **AFFINE, training=True, use_input_stats=True)
add("(native_)?group_norm", **AFFINE, num_groups=1, N=2, C=2, HxW=3, group=2)
add("(native_)?layer_norm|(_fused_)?rms_norm", {}, {"weight": real(3), "bias": real(3)}, normalized_shape=[3])
add("_weight_norm(_interface)?", y=real(2, 1), dim=0)

# Embeddings, attention and recurrent layers
add("embedding", x=real(3, 2), y=index(3, 2, 2))
add("embedding_renorm", x=real(3, 2), y=given([2, 0, 2]), max_norm=1.5, norm_type=2.0)
BAG = {"scale_grad_by_freq": False, "sparse": False, "include_last_offset": False}
add("_?embedding_bag.*", *each("mode", 0, 1, 2), x=real(3, 2), y=index(3, 5), z=given([0, 2, 2]), **BAG)
add("_grouped_mm|grouped_mm_fallback", x=real(3, 4), y=real(2, 4, 4), offs=given([1, 3], torch.int32))
add("bilinear", x=real(2, 2), y=real(2, 3), z=real(1, 2, 3), bias=real(1))
add(
    "_trilinear",
    x=real(2, 2),
    y=real(1, 2, 3),
    z=real(2, 3),
    expand1=[1, 3],
    expand2=[0],
    expand3=[1, 2],
    sumdim=[2, 3],
)
MASKS = [{}, {"is_causal": True, "scale": 0.25}, {"attn_mask": mask(2, 3)}, {"attn_mask": real(2, 3)}]
add("_?scaled_dot_product.*", *MASKS, x=real(1, 2, 2, 2), y=real(1, 2, 3, 2), z=real(1, 2, 3, 2))
HEADS = {"x": real(1, 3, 2), "embed_dim": 2, "qkv_weight": real(6, 2), "qkv_bias": real(6), "proj_weight": real(2, 2)}
add("_native_multi_head_attention", **HEADS, num_head=2, proj_bias=real(2))
VECTORS = ["proj_bias", *(f"{name}_{i}" for name in ("norm_weight", "norm_bias", "ffn_bias") for i in (1, 2))]
BLOCK = dict.fromkeys(VECTORS, real(2)) | {"ffn_weight_1": real(2, 2), "ffn_weight_2": real(2, 2)}
add("_transformer_encoder_layer_fwd", *each("norm_first", False, True), **HEADS, **BLOCK, num_heads=1, use_gelu=True)
STACK = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": True, "batch_first": False}
for name, gates in (("rnn_(tanh|relu)", 1), ("gru", 3), ("lstm", 4)):
    cell = {"w_ih": real(gates, 2), "w_hh": real(gates, 1), "b_ih": real(gates), "b_hh": real(gates)}
    add(f"{name}_cell", x=real(2, 2), hx=[real(2, 1)] * 2 if name == "lstm" else real(2, 1), **cell)
    state = [real(2, 1, 1)] * 2 if name == "lstm" else real(2, 1, 1)
    add(name, x=real(3, 1, 2), hx=state, params=[*cell.values()] * 2, **STACK)

# Quantization, as PyTorch's quantizers spell it
GRID = {"quant_min": -100, "quant_max": 127, "dtype": torch.int8, "output_dtype": torch.float32}
LEVELS = given([[-100, 3, 0, 127], [7, -8, 9, 1]], torch.int8)
for prefix, source in (("quantize", real(2, 4)), ("dequantize", LEVELS)):
    add(f"{prefix}_per_tensor", x=source, y=0.021, z=3, **GRID)
    add(f"{prefix}_per_channel", x=source, y=given([0.021, 0.3]), z=given([3, -1]), axis=0, **GRID)
    add(f"{prefix}_per_token", x=source, y=given([[0.021], [0.3]]), z=given([[3], [-1]]), **GRID)
    groups = {"y": given([[0.021, 0.3], [0.11, 1]]), "z": given([[3, 0], [-1, 2]]), "group_size": 2}
    add(f"{prefix}_per_channel_group", x=source, **groups, **GRID)
add("choose_qparams(_per_token_asymmetric)?", x=real(2, 4), **GRID)

# torchao, with blocks that are a part of a row, a row, and all rows
for block, counts in (([1, 2], (2, 2)), ([1, 4], (2, 1)), ([2, 4], (1, 1))):
    mappings = each("mapping_type", "SYMMETRIC", "SYMMETRIC_NO_CLIPPING_ERR", "ASYMMETRIC")
    add(
        "choose_qparams_affine",
        *mappings,
        x=real(2, 4),
        block_size=block,
        target_dtype=torch.int8,
        keepdim=block != [1, 2],
    )
    numbers = {
        "block_size": block,
        "scale": chances(*counts),
        "zero_point": Spec(counts, (-3, 0, 2), torch.int8, False),
    }
    add("quantize_affine", x=real(2, 4), **numbers, output_dtype=torch.int8, quant_min=-8, quant_max=7)
    # A constant matrix would stay narrow, rather than fold as these cases must.
    batch = {"x": LEVELS.reshaped(1, 2, 4), "block_size": [1, *block]}
    add("dequantize_affine", **numbers | batch, input_dtype=torch.int8, output_dtype=torch.float32)
add("_int_mm", x=LEVELS, y=given([[1, -128], [127, 4], [0, -7], [5, 127]], torch.int8))

FAKE_GRID = {"x": real(2, 4), "quant_min": -8, "quant_max": 7}
add("fake_quantize_per_tensor_affine(_cachemask)?", **FAKE_GRID, scale=given(0.25), zero_point=given(3, torch.int32))
add(
    "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
    *each("fake_quant_enabled", given([1]), given([0])),
    **FAKE_GRID,
    scale=given([0.25]),
    zero_point=given([3], torch.int32),
)
add("_fake_quantize_learnable_per_tensor_affine", **FAKE_GRID, scale=given([0.25]), zero_point=given([2.7]))
add(
    "_?fake_quantize(_learnable)?_per_channel_affine(_cachemask)?",
    *each("zero_point", given([3, -1], torch.int32), given([2.75, -1])),
    **FAKE_GRID,
    scale=given([0.25, 0.3]),
    axis=0,
)

# ExecuTorch's embedding tables
PACKED = given([[0x1B, 0xE4, 0, 0xFF], [0x7A, 0x08, 0x93, 0xC5]], torch.uint8)
for name, limit in (("byte", 128), ("4bit", 8), ("2bit", 2)):
    add(
        f"embedding_{name}",
        {"weight_scales": chances(2)},
        {"weight_scales": chances(2, 2), "weight_zero_points": given([[1.0, 0], [-1, 0.5]]), "dtype": torch.float16},
        weight=LEVELS if name == "byte" else PACKED,
        indices=index(2, 3),
        weight_quant_min=-limit,
        weight_quant_max=limit - 1,
        dtype=torch.float32,
    )

# Losses
REDUCTIONS = each("reduction", 0, 1, 2)
SIGNS = given([1.0, -1.0])
add("(l1|mse|huber|smooth_l1|soft_margin|triplet_margin)_loss", *REDUCTIONS)
add("binary_cross_entropy.*|kl_div", *REDUCTIONS, x=chances(2, 3), weight=chances(3), pos_weight=chances(3))
add("poisson_nll_loss", *each("log_input", True, False), x=positive(2, 3), full=True, reduction=1)
add("(hinge_embedding|margin_ranking)_loss", x=real(2), target=SIGNS, margin=0.5)
add("cosine_embedding_loss", target=SIGNS)
CLASSES = {"weight": positive(3), "ignore_index": 1}
add("nll_loss(_nd|_forward)?|cross_entropy_loss|multi_margin_loss", *REDUCTIONS, x=real(3, 3), y=index(3, 3), **CLASSES)
add("cross_entropy_loss", *each("y", index(3, 2), chances(2, 3)), label_smoothing=0.25)
add("nll_loss2d(_forward)?", *REDUCTIONS, x=real(1, 3, 2, 2), y=index(3, 1, 2, 2), **CLASSES)
CHUNKS = {"batch_chunk_size": 2, "acc_policy": "accurate", "acc_dtype": torch.float32, "label_smoothing": 0.0}
NO_GRADIENTS = {f"compute_{name}_grad": False for name in ("input", "linear_weight", "linear_bias")}
LINEAR = {"x": real(3, 2), "y": real(3, 2), "z": given([2, 1, 0]), "linear_bias": real(3), "allow_retain_graph": False}
add("_linear_cross_entropy.*", *each("reduction", "mean", "sum"), **LINEAR, **CLASSES, **CHUNKS, **NO_GRADIENTS)
add("multilabel_margin_loss", y=given([[2, -1, 0], [0, 1, -1]]))

# Gradients
add("_(log_)?softmax_backward_data", input_dtype=torch.float32)
add("native_dropout_backward", y=mask(2, 3), scale=2.0)
WINDOW = {"kernel_size": [2, 2], "stride": [1, 1], "padding": [0, 0], "dilation": [1, 1], "ceil_mode": False}
add("max_pool2d_with_indices_backward", x=real(1, 1, 2), y=real(1, 2, 3), indices=given([[[4, 4]]]), **WINDOW)
