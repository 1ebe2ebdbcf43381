"""Generated files, held in memory until it is clear where they may go."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Generated:
    content: bytes
    source: Path | None = None
    # For a recording: a digest of the files that it was made from.
    basis: str = ""


# By path, with forward slashes, from the folder that holds them.
Files = dict[str, Generated]


def below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": it for name, it in files.items()}


def of_texts(texts: dict[str, str]) -> Files:
    return {name: Generated(text.encode()) for name, text in texts.items()}


def write_into(folder: Path, files: Files) -> None:
    """For where there is nothing to lose."""
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file.content)


def plain(content: bytes) -> bytes:
    """Text, without what editors and Git add unasked. Binary data stays as it is."""
    if b"\0" in content:
        return content
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(plain(content)).hexdigest()[:16]
