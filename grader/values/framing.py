"""JSON with large buffers in it as they are, and how such messages travel on a channel.

Where a small buffer would be a base64 string, a large one is a block: a zero byte, which JSON
never holds, then its length and its bytes. A message is a line. One with blocks could hold any
byte, so it follows a line of `#` and its length.
"""

import base64
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar

import msgspec
from msgspec import Raw

_T = TypeVar("_T")

# Also bounds how many blocks a reply can hold.
BLOCK_BYTES = 256 * 1024
_HEAD = 9  # the zero byte and the length


def embed(buffer: bytes) -> bytes | Raw:
    """What msgspec should write for the buffer."""
    if len(buffer) < BLOCK_BYTES:
        return buffer
    return Raw(b"\0" + len(buffer).to_bytes(_HEAD - 1) + buffer)


def _blocks(data: bytes | bytearray) -> Iterator[slice]:
    stop = 0
    while (start := data.find(0, stop)) >= 0:
        length = int.from_bytes(data[start + 1 : start + _HEAD])
        stop = start + _HEAD + length
        if length < BLOCK_BYTES or stop > len(data):
            raise msgspec.DecodeError("a block of the wrong length")
        yield slice(start, stop)


def _replace_blocks(encoded: Raw | bytes, text_for: Callable[[memoryview], bytes]) -> bytes:
    data, parts, done = bytes(encoded), [], 0
    for block in _blocks(data):
        buffer = memoryview(data)[block][_HEAD:]
        parts += [data[done : block.start], text_for(buffer)]
        done = block.stop
    return b"".join([*parts, data[done:]])


def as_json(encoded: Raw | bytes) -> bytes:
    """Plain JSON for storing, with base64 in place of each block. It decodes to the same value."""
    return _replace_blocks(encoded, lambda buffer: b'"' + base64.b64encode(buffer) + b'"')


def are_same(encoded: Raw, stored: Raw) -> bool:
    """Whether two encodings are equal, even if the second has been through `as_json`."""
    return encoded == stored or (len(stored) > len(encoded) and as_json(encoded) == bytes(stored))


def parse(encoded: Raw | bytes) -> tuple[Any, dict[int, memoryview]]:
    """The JSON, in which a number stands for each block, and the buffers by those numbers."""
    buffers: dict[int, memoryview] = {}
    if len(encoded) < BLOCK_BYTES:
        return msgspec.json.decode(encoded), buffers

    def number_for(buffer: memoryview) -> bytes:
        buffers[number := len(buffers)] = buffer
        return b"%d" % number

    return msgspec.json.decode(_replace_blocks(encoded, number_for)), buffers


def frame(message: msgspec.Struct) -> bytes:
    """The bytes to send for a message."""
    data = msgspec.json.encode(message)
    return b"#%d\n" % len(data) + data if 0 in data else data + b"\n"


def decode(data: bytes | bytearray, decoder: Callable[[bytes | bytearray], _T]) -> _T:
    """A message, with each block inside the `Raw` field that it belongs to."""
    if len(data) < BLOCK_BYTES or not (blocks := list(_blocks(data))):
        return decoder(data)
    # A `Raw` is a view of the bytes that were decoded. So each block passes for a string of its
    # length while msgspec reads, and is then put back.
    masked = bytearray(data)
    for block in blocks:
        masked[block] = b'"'.ljust(block.stop - block.start - 1) + b'"'
    message = decoder(masked)
    memoryview(masked)[:] = data
    return message


def messages(channel: BinaryIO) -> Iterator[bytes]:
    """The messages that the judge sends. It blocks, and trusts the lengths that it reads."""
    for line in channel:
        yield channel.read(int(line[1:])) if line.startswith(b"#") else line


def count_items(data: bytes | bytearray) -> int:
    """An upper bound on the number of items that decoding the message would make."""
    items = done = 0
    try:
        blocks = list(_blocks(data))
    except msgspec.DecodeError:  # then it will not be decoded
        return 0
    for block in (*blocks, slice(len(data), None)):
        items += data.count(b",", done, block.start) + data.count(b"[", done, block.start)
        done = block.stop
    return items


class Reader:
    """Finds the messages in whatever pieces come from a guest."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._announced = 0

    def messages_ended_by(self, chunk: bytes) -> Iterator[bytearray]:
        searched = len(self._unread)
        self._unread += chunk
        while (length := self._next_length(searched)) <= len(self._unread):
            message, searched = self._unread[:length], 0
            del self._unread[:length]
            if not self._announced and message.startswith(b"#") and message[1:-1].isdigit():
                self._announced = int(message[1:-1][:20])
            else:
                self._announced = 0
                yield message

    def _next_length(self, searched: int) -> int:
        """The length of the next message, or more than is unread if its end has not arrived."""
        return self._announced or self._unread.find(b"\n", searched) + 1 or len(self._unread) + 1
