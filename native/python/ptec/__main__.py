"""`python -m ptec`: the command line."""

from __future__ import annotations

import os
import signal
import sys

from . import _core
from ._text import TextStream, Tokenizer, has_text_libraries


class _CommandLineText:
    """What `generate` asks of a tokenizer; core/command_line.cpp is the other side."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self._tokenizer = Tokenizer(files)
        self._stream = TextStream(self._tokenizer)

    def encode(self, text: bytes) -> list[int]:
        ids = self._tokenizer.encode(text.decode(errors="replace"))
        self._stream = TextStream(self._tokenizer, ids)
        return ids

    def encode_chat(self, pairs: list[tuple[str, bytes]]) -> list[int]:
        messages = [{"role": role, "content": content.decode(errors="replace")} for role, content in pairs]
        return self._tokenizer.encode_chat(messages)

    def decode(self, token: int) -> str:
        return self._stream.push(token)

    def finish(self) -> str:
        return self._stream.finish()


def main() -> int:
    # As in any other program, Ctrl-C ends it at once. An output that is not whole vanishes with the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [os.fsencode(word) for word in sys.argv[1:]]
    return _core.command_line(words, lambda files: _CommandLineText(files) if has_text_libraries() else None)


if __name__ == "__main__":
    sys.exit(main())
