#!/usr/bin/env python3
"""Record PyTorch's answers for every operator that `ptec operators` lists, and update docs/operators.md.

tests/unit/operators.cpp reads the cases: each line is one call and its results. Variants of a recipe have other dtypes,
extreme values, rank 0 or no elements. The folder `expected` lists the cases that ptec refuses.
"""

from __future__ import annotations

import argparse
import json
import operator
import random
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import executorch.exir.passes._quant_patterns_and_replacements  # noqa: F401 (defines operators)
import torch
import torch.ao.quantization.fx._decomposed  # Defines operators.
import torch.nn.modules.linear_cross_entropy  # Defines operators.
import torchao.quantization  # noqa: F401 (defines operators)
import torchvision  # noqa: F401 (defines operators)
import transformers.integrations.moe  # noqa: F401 (defines an operator)
from torch.utils._pytree import tree_leaves

import complex_recipes  # noqa: F401 (adds to RECIPES)
import layer_recipes  # noqa: F401 (adds to RECIPES)
import vision_recipes  # noqa: F401 (adds to RECIPES)
from recipes import DEFAULTS, FALLBACK, RECIPES, Recipe
from tensors import DTYPES, VARIANTS, Spec, real

type Row = dict[str, Any]

VARIANTS_PER_OPERATOR = 3
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()} | {torch.complex64: "c64", torch.complex128: "c128"}
# Variants that are not recorded, by the operators' names.
LEFT_OUT = {
    # Their operands are complex or quantized numbers of one dtype.
    ".*(?<!plain)": "complex::|view_as_(real|complex)|quantized_decomposed::",
    # Whether inf or NaN comes out depends on the order of the arithmetic, which PyTorch does not promise.
    "extreme": "conv|(batch|group|instance)_norm|upsample|grid_sampler|attention|linear|margin_loss|embedding_bag|cdist"
    "|(var|std)_mean|gradient|_euclidean|det|cholesky|qr|cond|solve|_inv$|inv_ex|inverse|[:_]lu(_|$)|householder|stft"
    "|svd$|eigh$|ldl|matrix_exp",
    # PyTorch crashes, returns uninitialised memory, or skips its own checks.
    "bf16|f16": "matrix_exp",
    "rank0": "_chunk_cat|resize|_fused_rms_norm",
    "empty": "_weight_norm|batch_norm|attention|transformer|resize|native_dropout|unshuffle|multilabel|interleave",
    # PyTorch rounds or wraps around in the middle of the formula.
    "u8|i8|i32|i64|large|mixed": "affine_grid|trapezoid.dx|trapz.dx",
    "large": "bessel_[jy]|zeta",
    "f64|f16|bf16|bool": "gradient.tensor",
    # Only the decompositions of these two take uint8, and each case must run on the kernel too.
    "u8": r"::upsample_bilinear2d\.vec|bilinear2d_aa$",
    # PyTorch gives a result in float32 here, so conversion finds another type than the recorded one and refuses.
    "f16|bf16": "margin_ranking|cross_entropy_loss|_fused_rms_norm|_weight_norm_interface",
}
# ExecuTorch's own operators, by their equals in PyTorch.
STAND_INS = {
    "dim_order_ops::_to_dim_order_copy": "aten::_to_copy",
    "dim_order_ops::_clone_dim_order": "aten::clone",
    "dim_order_ops::_empty_dim_order": "aten::empty.memory_format",
}
# Arithmetic on Python's own numbers, which no operator of PyTorch does.
PYTHON_CALLS = [("add", 2, 0.5), ("truediv", 7, 2), ("floordiv", -7, 2), ("mod", -7, 2), ("pow", 2.0, 3), ("lt", 1, 2)]


def overload_of(name: str) -> Any:
    namespace, _, rest = STAND_INS.get(name, name).replace("complex::", "aten::").partition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")


def recipes_for(name: str) -> list[Recipe]:
    name = name if name.startswith("complex::") else name.partition("::")[2]
    return [recipe for pattern, recipe in RECIPES if re.fullmatch(rf"({pattern})(\..*)?", name)] or FALLBACK


def conform(value: Any, kind: str) -> Any:
    """Let one recipe serve overloads that take a tensor or a number, a dim or a list of dims."""
    kind = re.sub(r"^Optional\[(.*)\]$", r"\1", kind)
    if kind == "Tensor" and isinstance(value, int | float):
        return torch.tensor(value)
    if kind in ("number", "float", "int") and isinstance(value, torch.Tensor):
        return value.flatten()[0].item()
    if kind == "int" and isinstance(value, list):
        return value[0]
    return [value] if kind == "List[int]" and isinstance(value, int) else value


def draw_arguments(row: Row, recipe: Recipe, variant: str) -> dict[str, Any]:
    chance = random.Random(f"{row['name']} {variant}")
    schema = overload_of(row["name"])._schema.arguments
    first = recipe.get("x", real(2, 3))
    arguments = {}

    def draw(value: Any, position: int) -> Any:
        if isinstance(value, list):
            return [draw(item, position + i) for i, item in enumerate(value)]
        return value.draw(chance, variant, position) if isinstance(value, Spec) else value

    for position, parameter in enumerate(schema):
        kind = str(parameter.type)
        name = "" if parameter.name in ("x", "y") else parameter.name
        keys = [key for key in (name, "xyz"[position : position + 1]) if key in recipe]
        if keys:
            value = recipe[keys[0]]
        elif parameter.has_default_value():
            value = parameter.default_value
        elif kind == "Tensor":
            value = first
        else:
            value = DEFAULTS.get(parameter.name)
        arguments[parameter.name] = conform(draw(value, position), kind)
    return arguments


def as_tensor(value: Any) -> torch.Tensor:
    return torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)


def tensor_text(tensor: torch.Tensor, digits: int) -> str:
    values = (torch.view_as_real(tensor) if tensor.is_complex() else tensor).flatten().tolist()
    elements = (f"{value:.{digits}g}" if isinstance(value, float) else str(int(value)) for value in values)
    return f"%{DTYPE_NAMES[tensor.dtype]}[{','.join(map(str, tensor.shape))}]{{{','.join(elements)}}}"


def parts_of(value: Any) -> list[Any]:
    """ptec's complex operators take and give the real and the imaginary part as two tensors."""
    return [value.real, value.imag] if isinstance(value, torch.Tensor) and value.is_complex() else [value]


def argument_text(name: str, value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return tensor_text(value, 15 if value.dtype == torch.float64 else 9)
    if isinstance(value, list):
        return f"[{','.join(argument_text(name, item) for item in value)}]"
    if name.endswith("dtype") and value is not None:
        return DTYPE_NAMES[torch.int64 if value == 4 else value]  # A schema spells int64 as 4.
    return repr(value)


def result_text(row: Row, result: Any) -> str:
    if result is None:
        return "None"
    tensor = as_tensor(result)
    if row["random"] or re.search("::_?(new_)?empty", row["name"]):
        tensor = torch.zeros_like(tensor)  # Keeps the file the same from run to run.
    return tensor_text(tensor, 11 if tensor.dtype == torch.float64 else 6)


def record(row: Row, recipe: Recipe, variant: str) -> str | None:
    """The line for one call, or None if PyTorch refuses it."""
    if any(re.fullmatch(variants, variant) and re.search(names, row["name"]) for variants, names in LEFT_OUT.items()):
        return None
    try:
        arguments = draw_arguments(row, recipe, variant)
        given = {"non_blocking": False} | arguments
        if row["name"].startswith("complex::"):
            given |= {name: parts_of(given[name]) for name in re.findall(r"Tensor\[\] (\w+)", row["schema"])}
        call = ", ".join(argument_text(name, given.get(name)) for name in row["parameters"])
        results = overload_of(row["name"])(**arguments)
    except (AssertionError, RuntimeError, IndexError, KeyError, TypeError, ValueError):
        return None
    leaves = [] if results is None else tree_leaves(results)
    if row["name"].startswith("complex::"):
        leaves = [part for leaf in leaves for part in parts_of(leaf)]
    texts = [result_text(row, leaf) for leaf in leaves]
    return f"{row['name']}({call}) -> ({', '.join(texts)})"


def lines_for(row: Row, every_variant: bool) -> Iterator[str]:
    plain = {line: recipe for recipe in recipes_for(row["name"]) if (line := record(row, recipe, "plain"))}
    yield from plain
    varied = {line: None for recipe in plain.values() for variant in VARIANTS if (line := record(row, recipe, variant))}
    others = [line for line in varied if line not in plain]
    if not every_variant:
        others = random.Random(row["name"]).sample(others, min(len(others), VARIANTS_PER_OPERATOR))
    yield from others


def python_lines() -> Iterator[str]:
    for name, *operands in PYTHON_CALLS:
        a, b, result = (tensor_text(as_tensor(x), 17) for x in (*operands, getattr(operator, name)(*operands)))
        yield f"ptec::python({name!r}, {a}, {b}) -> ({result})"


def update_listing(cli: str) -> None:
    """The page ends with the output of `ptec operators`."""
    page = Path(__file__).parents[2] / "docs/operators.md"
    prose = page.read_text().rpartition("```text")[0]
    page.write_text(f"{prose}```text\n{subprocess.check_output([cli, 'operators'], text=True)}```\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", default="build/native/bin/ptec")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("cases.txt"))
    parser.add_argument("--every-variant", action="store_true", help="a much larger file, for PTEC_OPERATOR_CASES")
    parser.add_argument("--only", metavar="REGEX", help="record just the operators that match, into --output")
    args = parser.parse_args()
    if args.only and args.output == parser.get_default("output"):
        parser.error("--only needs --output, because cases.txt must hold every operator")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    rows = json.loads(subprocess.check_output([args.cli, "operators", "--json"]))
    rows = [row for row in rows if re.search(args.only or "", row["name"])]
    cases = {row["name"]: list(lines_for(row, args.every_variant)) for row in rows}
    cases["ptec::python"] = list(python_lines())
    header = f"// Written by record.py with PyTorch {torch.__version__}."
    args.output.write_text("\n".join([header, *(line for lines in cases.values() for line in lines), ""]))
    if not args.only:
        update_listing(args.cli)
    missing = [name for name, lines in cases.items() if not lines]
    if missing:
        print(f"PyTorch refuses every recipe for: {' '.join(missing)}", file=sys.stderr)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
