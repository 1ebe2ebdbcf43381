"""Write files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_BUFFER_BYTES = 8192  # stated, so that Python does not ask each file whether it is a terminal


def page_bytes(text: str) -> bytes:
    """UTF-8, even of a lone surrogate."""
    return text.encode(errors="backslashreplace")


@contextmanager
def replacing(path: Path | str) -> Iterator[BinaryIO]:
    """After a kill or a full disk, `path` holds all that was written or what it held before."""
    # Not from tempfile, whose files only their owner may read.
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", buffering=_BUFFER_BYTES) as file:
            yield file
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def write_atomically(path: Path | str, data: bytes | str) -> None:
    with replacing(path) as file:
        file.write(page_bytes(data) if isinstance(data, str) else data)
