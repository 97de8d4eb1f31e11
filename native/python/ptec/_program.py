"""Loading and running programs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import Array, Inputs, core_inputs
from ._files import Source, file_of
from ._generation import Generation, Prompt, encode_prompt
from ._options import settings
from ._table import parse
from ._text import Tokenizer
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._option_types import GenerateOptions, LoadOptions


class Program:
    """What `load` gives. It keeps its state from call to call. Calls from several threads take turns."""

    def __init__(self, core: _core.Program, has_threads: bool) -> None:
        self._loaded = core
        self._home_process = os.getpid() if has_threads else None

    @property
    def _core(self) -> _core.Program:
        if self._home_process and self._home_process != os.getpid():
            raise UsageError("a forked process lacks this program's threads; load it again here, or with threads=1")
        return self._loaded

    @cached_property
    def methods(self) -> dict[str, dict[str, Any]]:
        """For each method its "inputs" and "outputs", each with a "name", a "dtype" and a "shape"."""
        return {method.pop("name"): method for method in parse(self._core.methods())}

    def run(self, inputs: Inputs = (), *, method: str = "") -> list[Array]:
        """Takes a list of arrays, a dict of them by name, or the only one. The outputs are yours to keep."""
        return self._core.run(method, core_inputs(inputs))

    def mutated_input(self, name: str, *, method: str = "") -> Array:
        """What the last call left in an input that the model writes to. `run` never changes your arrays."""
        return self._core.mutated_input(method, name)

    def reset(self) -> None:
        """Gives every mutable buffer the value that it had when the program was loaded."""
        self._core.reset()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self._core.text_files())

    def generate(
        self,
        prompt: Prompt,
        *,
        template_variables: Mapping[str, object] | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Generation:
        """Continues a text or token ids, or replies to a list of {"role": ..., "content": ...}.

        The program keeps its cache and reads only what is new, so for a conversation give the whole of it each time.
        """
        chosen = settings("generate", options)
        ids, stream = encode_prompt(prompt, lambda: self.tokenizer, template_variables or {})
        return Generation(self._core, ids, stream, chosen)


def load(program: Source, *, limits: Mapping[str, int] | None = None, **options: Unpack[LoadOptions]) -> Program:
    """Loads a .pte from its path or its bytes."""
    core = _core.Program(file_of(program, "the program"), settings("load", options, limits))
    return Program(core, has_threads=options.get("threads") != 1)
