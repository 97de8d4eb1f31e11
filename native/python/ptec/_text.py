"""Text as a language model's tokens, and back. Its two libraries are imported only when there is text."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from importlib.util import find_spec
from typing import Any, NoReturn, TypeAlias

from .errors import InputError, UnsupportedError

Message: TypeAlias = Mapping[str, Any]


def has_text_libraries() -> bool:
    return all(find_spec(name) for name in ("tokenizers", "jinja2"))


def _compile_template(source: str) -> Any:
    """A template comes with the model, so it runs in a sandbox. It gets the helpers that transformers gives it."""
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def refuse(reason: str) -> NoReturn:
        raise TemplateError(reason)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.globals.update(raise_exception=refuse, strftime_now=lambda form: datetime.now().strftime(form))
    # Jinja's own would escape HTML.
    environment.filters["tojson"] = lambda value, **form: json.dumps(value, **{"ensure_ascii": False, **form})
    return environment.from_string(source)


class Tokenizer:
    """The tokenizer and the chat template that travel inside a program."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        if "tokenizer.json" not in files:
            raise UnsupportedError(
                "the program has no tokenizer; give token ids, or convert from a folder that has tokenizer.json"
            )
        if not has_text_libraries():
            raise UnsupportedError("text needs two more libraries; run `pip install tokenizers jinja2`, or give ids")
        import tokenizers

        try:
            self._texts = {name: contents.decode("utf-8-sig") for name, contents in files.items()}
            self._settings: dict[str, Any] = {}
            for name in ("special_tokens_map.json", "tokenizer_config.json"):
                self._settings |= json.loads(self._texts.get(name, "{}"))
            self._library = tokenizers.Tokenizer.from_str(self._texts["tokenizer.json"])
        except Exception as problem:  # The library raises nothing narrower.
            raise UnsupportedError(f"the program's tokenizer cannot be loaded ({problem}); give token ids") from None
        self._library.no_truncation()
        self._library.no_padding()

    def encode(self, text: str) -> list[int]:
        return list(self._library.encode(text).ids)

    def decode(self, ids: Sequence[int]) -> str:
        """Leaves out special tokens."""
        return str(self._library.decode(list(ids), skip_special_tokens=True))

    def encode_chat(self, messages: Sequence[Message], **variables: object) -> list[int]:
        return list(self._library.encode(self.render_chat(messages, **variables), add_special_tokens=False).ids)

    def render_chat(self, messages: Sequence[Message], **variables: object) -> str:
        """Applies the chat template, so that the model's reply comes next."""
        known = {**self._special_tokens(), "add_generation_prompt": True, "tools": None, "documents": None}
        try:
            return str(self._template.render({**known, **variables, "messages": messages}))
        except UnsupportedError:
            raise
        except Exception as problem:  # A template can fail in any way that Python can.
            raise InputError(f"the model's chat template refuses these messages: {problem}") from None

    def _special_tokens(self) -> dict[str, str]:
        """A template knows them as `bos_token` and so on."""
        tokens = {key: token for key, token in self._settings.items() if key.endswith("_token")}
        texts = {key: token.get("content") if isinstance(token, dict) else token for key, token in tokens.items()}
        return {key: text for key, text in texts.items() if isinstance(text, str)}

    @cached_property
    def _template(self) -> Any:
        source = self._texts.get("chat_template.jinja") or self._settings.get("chat_template")
        if isinstance(source, list):
            source = next((each["template"] for each in source if each["name"] == "default"), None)
        if not source:
            raise UnsupportedError("this model has no chat template; give it a text to continue")
        return _compile_template(source)


class TextStream:
    """Decodes tokens one at a time.

    A token may hold a part of a character, and its text may depend on the token before, as a leading space does. So
    each is decoded together with the last ones that were shown.
    """

    def __init__(self, tokenizer: Tokenizer, before: Sequence[int] = ()) -> None:
        self._decode = tokenizer.decode
        self._shown = list(before[-4:])  # One character has at most four bytes, and so at most four tokens.
        self._held: list[int] = []

    def push(self, token: int) -> str:
        """The whole characters that this token completes."""
        self._held.append(token)
        text = self._held_text()
        return "" if not text or text.endswith("\N{REPLACEMENT CHARACTER}") else self.finish()

    def finish(self) -> str:
        """Whatever has been held back."""
        text = self._held_text()
        self._shown, self._held = self._held, []
        return text

    def _held_text(self) -> str:
        return self._decode(self._shown + self._held)[len(self._decode(self._shown)) :]
