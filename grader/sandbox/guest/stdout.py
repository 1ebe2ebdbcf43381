"""The guest's standard output: a real text stream that keeps the start of what is printed."""

import io
from typing import Any

from grader import limits

_MOST_BYTES = 4 * limits.PRINTED_CHARACTERS


class _FirstBytes(io.BufferedIOBase):
    name = "<stdout>"

    def __init__(self) -> None:
        self.kept = bytearray()

    def write(self, data: Any) -> int:
        self.kept += data[: max(_MOST_BYTES - len(self.kept), 0)]
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open. A wrapper that a program put around this closes it when it is dropped."""


class Printed:
    def __init__(self) -> None:
        self._bytes = _FirstBytes()
        self.stream = self._new_stream()

    def take(self) -> str:
        """What was printed since the last time."""
        try:
            self.stream.flush()
        except ValueError:  # the program has detached it
            self.stream = self._new_stream()
        if not self._bytes.kept:
            return ""
        text = self._bytes.kept.decode(self.stream.encoding, "replace")
        self._bytes.kept.clear()
        return text[: limits.PRINTED_CHARACTERS]

    def _new_stream(self) -> io.TextIOWrapper:
        stream = io.TextIOWrapper(self._bytes, "utf-8", "replace", newline="\n")
        stream.mode = "w"  # type: ignore[misc]
        return stream
