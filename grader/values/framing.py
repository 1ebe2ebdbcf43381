"""JSON with large buffers in it as they are, and how such messages travel on a channel.

Where a small buffer would be a base64 string, a large one is a block: a zero byte, which JSON
never holds, then its length and its bytes. A message is a line. One with blocks could hold any
byte, so it follows a line of `#` and its length.
"""

import base64
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, TypeVar

import msgspec
from msgspec import Raw

_T = TypeVar("_T")

# Also bounds how many blocks a reply can hold.
BLOCK_BYTES = 256 * 1024
_HEAD = 9  # the zero byte and the length
_ZERO = re.compile(b"\0")


def stand_in_for_block(number: int) -> Raw:
    """What msgspec should write for one of the buffers of `with_blocks`."""
    return Raw(b"\0%d\0" % number)


def with_blocks(text: bytes, buffers: Sequence[memoryview]) -> bytes:
    """The JSON with a block for each stand-in. Each buffer is copied only this once."""
    first, *rest = text.split(b"\0")
    parts: list[bytes | memoryview] = [first]
    for number, following in zip(rest[::2], rest[1::2], strict=True):
        buffer = buffers[int(number)]
        parts += [b"\0" + len(buffer).to_bytes(_HEAD - 1), buffer, following]
    return b"".join(parts)


def _blocks(data: memoryview) -> Iterator[slice]:
    """Where the buffer of each block lies."""
    stop = 0
    while zero := _ZERO.search(data, stop):
        start = zero.start() + _HEAD
        stop = start + int.from_bytes(data[zero.end() : start])
        if stop - start < BLOCK_BYTES or stop > len(data):
            raise msgspec.DecodeError("a block of the wrong length")
        yield slice(start, stop)


def _replace_blocks(data: memoryview, text_for: Callable[[slice], bytes]) -> bytes:
    parts: list[bytes | memoryview] = []
    done = 0
    for block in _blocks(data):
        parts += [data[done : block.start - _HEAD], text_for(block)]
        done = block.stop
    return b"".join([*parts, data[done:]])


def as_json(encoded: Raw | bytes) -> bytes:
    """Plain JSON for storing, with base64 in place of each block. It decodes to the same value."""
    data = memoryview(encoded)
    return _replace_blocks(data, lambda block: b'"' + base64.b64encode(data[block]) + b'"')


def are_same(encoded: Raw, stored: Raw) -> bool:
    """Whether two encodings are equal, even if the second has been through `as_json`."""
    return encoded == stored or (len(stored) > len(encoded) and as_json(encoded) == bytes(stored))


def parse(encoded: Raw | bytes) -> tuple[Any, dict[int, memoryview]]:
    """The JSON, in which a number stands for each block, and the buffers by those numbers."""
    buffers: dict[int, memoryview] = {}
    if len(encoded) < BLOCK_BYTES:
        return msgspec.json.decode(encoded), buffers

    data = memoryview(encoded)

    def number_for(block: slice) -> bytes:
        buffers[number := len(buffers)] = data[block]
        return b"%d" % number

    return msgspec.json.decode(_replace_blocks(data, number_for)), buffers


def frame(message: msgspec.Struct) -> list[bytes]:
    """The pieces to send for a message."""
    data = msgspec.json.encode(message)
    return [b"#%d\n" % len(data), data] if 0 in data else [data + b"\n"]


def decode(data: bytes | bytearray, decoder: Callable[[bytes | bytearray], _T]) -> _T:
    """A message, in which each `Raw` field with a block is a view of `data`."""
    if len(data) < BLOCK_BYTES or 0 not in data:
        return decoder(data)
    # While msgspec reads, each block is a string that tells its place. A guest cannot forge one.
    whole, key = memoryview(data), os.urandom(16).hex().encode()
    text = _replace_blocks(whole, lambda block: b'"%s %d %d"' % (key, block.start, block.stop))

    def restored(value: Raw) -> Raw:
        before, found, rest = bytes(value).partition(b'"%s ' % key)
        if not found:
            return value
        places, _, after = rest.rpartition(key)[2].partition(b'"')
        start, stop = int(rest[: rest.index(b" ")]), int(places.split()[-1])
        return Raw(whole[start - _HEAD - len(before) : stop + len(after)])

    message: _T = _with_each_raw(decoder(text), restored)
    return message


def _with_each_raw(part: Any, change: Callable[[Raw], Raw]) -> Any:
    if isinstance(part, list):
        return [_with_each_raw(item, change) for item in part]
    if isinstance(part, msgspec.Struct):
        return type(part)(*_with_each_raw(list(msgspec.structs.astuple(part)), change))
    return change(part) if isinstance(part, Raw) else part


def messages(channel: BinaryIO) -> Iterator[bytes]:
    """The messages that the judge sends. It blocks, and trusts the lengths that it reads."""
    for line in channel:
        yield channel.read(int(line[1:])) if line.startswith(b"#") else line


def count_items(data: bytes | bytearray) -> int:
    """An upper bound on the number of items that decoding the message would make."""
    items = done = 0
    try:
        blocks = list(_blocks(memoryview(data))) if 0 in data else []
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
            message, searched = self._take(length), 0
            if not self._announced and message.startswith(b"#") and message[1:-1].isdigit():
                self._announced = int(message[1:-1][:20])
            else:
                self._announced = 0
                yield message

    def _take(self, length: int) -> bytearray:
        """The first bytes. Of these and the rest, the shorter part is the one to be copied."""
        if 2 * length > len(self._unread):
            taken, self._unread = self._unread, self._unread[length:]
            del taken[length:]
        else:
            taken = self._unread[:length]
            del self._unread[:length]
        return taken

    def _next_length(self, searched: int) -> int:
        """The length of the next message, or more than is unread if its end has not arrived."""
        return self._announced or self._unread.find(b"\n", searched) + 1 or len(self._unread) + 1
