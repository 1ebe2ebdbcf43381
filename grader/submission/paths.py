"""The names in archives and folders: how to read them, and which are not a student's own."""

import re
import zipfile
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath

from grader.text import guess_encoding

# What the zip format prescribes for names that are not marked as UTF-8.
ZIP_ENCODING = "cp437"
_UTF8_NAME = 0x800
# A path in an archive is split into at most this many folders, to bound the work.
DEEPEST = 40
# In Shift-JIS, GBK and Big5, the second byte of a letter can be that of a backslash. In case the
# encoding is wrong, such a backslash parts folders only at the end of a Latin word, like José.
_DOUBTFUL_BACKSLASH = re.compile(r"(?<![A-Za-z]{2}.)(?<=[^\0-\x7f])\\")
# Bytes that are no letters in the format's encoding, or that seldom follow each other in a name.
_NOT_WESTERN = re.compile(rb"[\xa6-\xe0\xe2-\xff]|[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]\\")
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_ENVIRONMENT_NAME = re.compile(r"v?env[\d.]*|(ana|mini)?conda\d?", re.IGNORECASE)
_ENVIRONMENT_PART = re.compile(
    r"s?bin|lib(64|s|exec|rary)?|include|share|scripts|etc|man|ssl|dlls|tools|tcl|pkgs|envs"
    r"|conda-meta|condabin|compiler_compat|.*-conda.*-linux-gnu|pyvenv\.cfg|.*\.(dll|exe|pdb)",
    re.IGNORECASE,
)


def legacy_name(member: zipfile.ZipInfo) -> bytes | None:
    """The bytes of the member's name, unless the zip gives it as Unicode."""
    if member.flag_bits & _UTF8_NAME or member.filename != member.orig_filename:
        return None
    return member.filename.encode(ZIP_ENCODING)


def member_name(member: zipfile.ZipInfo, encoding: str | None = None) -> str:
    """The member's path, with forward slashes. Names that differ stay different."""
    raw = None if member.filename.isascii() else legacy_name(member)
    if raw is None:
        return member.filename.replace("\\", "/")
    name = raw.decode(ZIP_ENCODING)
    # macOS writes UTF-8 without saying so.
    for codec in filter(None, ["utf-8", encoding]):
        with suppress(UnicodeError):
            name = raw.decode(codec)
            break
    if len(name) == len(raw):
        name = _DOUBTFUL_BACKSLASH.sub("\N{FULLWIDTH REVERSE SOLIDUS}", name)
    return name.replace("\\", "/")


def encoding_of(names: list[bytes], given: str | None) -> str:
    """The given encoding if it fits the names, else the likeliest."""
    text = b"\n".join(names)
    if given:
        with suppress(UnicodeError):
            text.decode(given)
            return given
    # On a few Western names, a guess does worse than the format's own encoding.
    if not _NOT_WESTERN.search(text):
        return ZIP_ENCODING
    return guess_encoding(text)


def is_absolute(name: str) -> bool:
    return bool(re.match(r"/.|[A-Za-z]:/", name))


def unused_name(name: str, taken: Container[str]) -> str:
    """The name or, if it is taken, one like `hw (2).py`."""
    if name not in taken:
        return name
    suffix = PurePosixPath(name).suffix
    numbered = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(other for other in numbered if other not in taken)


def upload_folder(number: int) -> str:
    """Where several of a student's uploads are graded, each lies in a folder of its own."""
    return f"upload {number}/"


def is_same_upload(file: str, other: str) -> bool:
    folder = re.match(r"upload \d+/", file)
    return not folder or other.startswith(folder[0])


def environment_parts(folder: str, children: Collection[str]) -> set[str]:
    """Those of a folder's children that belong to a virtual or conda environment."""
    if _ENVIRONMENT_MARKERS.isdisjoint(children):
        return set()
    name = folder.rpartition("/")[2]
    return {child for child in children if _belongs_to_environment(name, child)}


def in_environments(names: Iterable[str]) -> set[str]:
    """Those of an archive's paths that belong to an environment."""
    paths = {name: tuple(name.split("/", DEEPEST)) for name in names}
    environments = {
        parts[: parts.index(marker)]
        for parts in paths.values()
        for marker in _ENVIRONMENT_MARKERS.intersection(parts)
    }
    depths = {len(folder) for folder in environments}
    return {
        name
        for name, parts in paths.items()
        for depth in depths
        if depth < len(parts) and parts[:depth] in environments
        if _belongs_to_environment(parts[depth - 1] if depth else "", parts[depth])
    }


def _belongs_to_environment(folder: str, child: str) -> bool:
    # `python -m venv .` puts an environment among the work, in a folder of any name.
    return bool(_ENVIRONMENT_NAME.fullmatch(folder) or _ENVIRONMENT_PART.fullmatch(child))
