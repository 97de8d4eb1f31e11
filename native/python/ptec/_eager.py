"""The eager module as the oracle of `verify`."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from ._arrays import Array, CoreInputs, core_inputs
from ._files import File, Model, is_torch
from .errors import UsageError

if TYPE_CHECKING:
    from torch.nn import Module

Oracle: TypeAlias = Callable[[list[tuple[Array, str]]], CoreInputs]
"""Takes each input with the name of its dtype, and gives the outputs."""


def _exported_program(model: Model, file: File) -> Any:
    """It knows how the program's flat inputs make the module's arguments."""
    import torch

    if is_torch(model, "torch.export.ExportedProgram"):
        return model
    if file.data is not None:
        return torch.export.load(io.BytesIO(file.data))
    if os.path.isdir(file.name):  # noqa: PTH112 (the name is bytes)
        raise UsageError("a checkpoint's folder cannot be verified with eager; leave that out")
    return torch.export.load(os.fsdecode(file.name))


@contextmanager
def _buffers_restored(module: Module) -> Iterator[None]:
    """A model with state writes to its buffers, or puts others in their place."""
    import torch

    saved = [
        (owner, name, buffer, buffer.clone())
        for owner in module.modules()
        for name, buffer in owner.named_buffers(recurse=False)
    ]
    try:
        yield
    finally:
        with torch.no_grad():
            for owner, name, buffer, value in saved:
                if not torch.equal(buffer, value):
                    buffer.copy_(value)
                setattr(owner, name, buffer)


@contextmanager
def eager_oracle(module: Module, model: Model, file: File) -> Iterator[Oracle]:
    if not is_torch(module, "torch.nn.Module"):
        raise UsageError(f"eager takes the torch.nn.Module that was exported, not a {type(module).__name__}")
    import torch
    from torch.utils import _pytree as pytree

    exported = _exported_program(model, file)
    arguments = [spec.arg for spec in exported.graph_signature.input_specs if spec.kind.name == "USER_INPUT"]
    device = next((tensor.device for tensor in [*module.parameters(), *module.buffers()]), "cpu")

    def leaf(argument: Any, inputs: Iterator[tuple[Array, str]]) -> object:
        if hasattr(argument, "value"):  # The export fixed it, so the program does not take it.
            return argument.value
        array, dtype = next(inputs)
        if type(argument).__name__ != "TensorArgument":
            return array.item()
        return torch.from_numpy(array).to(device, getattr(torch, dtype))

    def oracle(inputs: list[tuple[Array, str]]) -> CoreInputs:
        remaining = iter(inputs)
        leaves = [leaf(argument, remaining) for argument in arguments]
        args, kwargs = pytree.tree_unflatten(leaves, exported.call_spec.in_spec)
        with torch.no_grad():
            outputs = pytree.tree_leaves(module(*args, **kwargs))
        return core_inputs([output for output in outputs if isinstance(output, torch.Tensor | int | float)])

    with _buffers_restored(module):
        yield oracle
