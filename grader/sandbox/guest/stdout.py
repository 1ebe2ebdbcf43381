"""The guest's standard output and error: real text streams that keep the start of the text."""

import io
from typing import Any

from grader.sandbox.protocol import OUTPUT_BYTES


class _FirstBytes(io.BufferedIOBase):
    def __init__(self, name: str, descriptor: int) -> None:
        self.name = name
        self._descriptor = descriptor
        self.kept = bytearray()

    def write(self, data: Any) -> int:
        self.kept += data[: max(OUTPUT_BYTES + 1 - len(self.kept), 0)]
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open. A wrapper that a program put around this closes it when it is dropped."""


class CapturedStream:
    def __init__(self, name: str, descriptor: int) -> None:
        self._bytes = _FirstBytes(name, descriptor)
        self.stream = self._new_stream()

    def take(self) -> tuple[str, bool]:
        """What was printed since the last time, and whether that had to be cut short."""
        try:
            self.stream.flush()
        except ValueError:  # the program has detached it
            self.stream = self._new_stream()
        if not self._bytes.kept:
            return "", False
        text = self._bytes.kept.decode(self.stream.encoding, "replace")
        is_cut = len(self._bytes.kept) > OUTPUT_BYTES
        self._bytes.kept.clear()
        return text, is_cut

    def _new_stream(self) -> io.TextIOWrapper:
        stream = io.TextIOWrapper(self._bytes, "utf-8", "replace", newline="\n")
        stream.mode = "w"  # type: ignore[misc]
        return stream
