"""Generating with a language model."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._text import Message, TextStream, Tokenizer
from .errors import InputError, UsageError

Prompt: TypeAlias = str | Iterable[Message] | Iterable[int]


class Piece(NamedTuple):
    id: int
    text: str
    """The whole characters that this token completes, which may be none. It is empty if the prompt was ids."""


@dataclass
class GenerationResult:
    prompt_tokens: int
    reused_tokens: int
    """How many tokens of the prompt were in the cache already."""
    ids: list[int] = field(default_factory=list)
    """The new tokens, with the stop token if there was one."""
    text: str = ""
    ending: str | None = None
    """In the end "stop", "max-tokens" or "context-full"."""


def encode_prompt(
    prompt: Prompt, tokenizer: Callable[[], Tokenizer], variables: Mapping[str, object]
) -> tuple[list[int], TextStream | None]:
    if isinstance(prompt, str):
        ids = tokenizer().encode(prompt)
        return ids, TextStream(tokenizer(), ids)
    try:
        items: list[Any] = list(prompt)
        if items and all(isinstance(item, Mapping) and {"role", "content"} <= item.keys() for item in items):
            return tokenizer().encode_chat(items, **variables), TextStream(tokenizer())
        ids = [operator.index(item) for item in items]
    except TypeError:
        raise UsageError('a prompt is a str, a list of {"role": ..., "content": ...}, or a list of ids') from None
    if any(token.bit_length() > 63 for token in ids):
        raise InputError("the prompt has an id that is far beyond any vocabulary")
    return ids, None


class Generation:
    """Loop over its pieces, or ask for its `result`. The model runs only while one of those waits."""

    def __init__(self, program: _core.Program, prompt: list[int], stream: TextStream | None, settings: bytes) -> None:
        self._program = program
        self._stream = stream
        self._number, reused = program.start_generation(prompt, settings)
        self._result = GenerationResult(prompt_tokens=len(prompt), reused_tokens=reused)

    def __iter__(self) -> Generation:
        return self

    def __next__(self) -> Piece:
        result = self._result
        token = None
        if result.ending is None:
            token, result.ending = self._program.next_token(self._number)
        if token is None:
            raise StopIteration
        text = ""
        if self._stream:
            text = self._stream.push(token) + (self._stream.finish() if result.ending else "")
        result.ids.append(token)
        result.text += text
        return Piece(token, text)

    def result(self) -> GenerationResult:
        """Generates whatever is left, and gives all of it."""
        for _ in self:
            pass
        return self._result
