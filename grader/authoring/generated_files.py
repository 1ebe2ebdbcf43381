"""Generated files, and folders of them. A manifest tells an outdated file from an edited one."""

import hashlib
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path, PureWindowsPath
from typing import Literal

import msgspec
from msgspec import Struct

from grader.course.own_data import MANIFEST_NAME
from grader.files import write_atomically


@dataclass(frozen=True)
class Generated:
    content: bytes
    source: Path | None = None
    # For a recording: a digest of the files that it was made from.
    sources_digest: str = ""


# By path, with forward slashes, from the folder that holds them.
Files = dict[str, Generated]


def below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": file for name, file in files.items()}


def of_texts(texts: dict[str, str]) -> Files:
    return {name: Generated(text.encode()) for name, text in texts.items()}


def write_into(folder: Path, files: Files) -> None:
    """Write the files, over any that are there. `GeneratedFolder` is the way to keep edits."""
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file.content)


def plain(content: bytes) -> bytes:
    """Drop a byte order mark and Windows line ends from text. Binary data stays as it is."""
    if b"\0" in content:
        return content
    content = content.removeprefix(b"\xef\xbb\xbf")
    return content.replace(b"\r\n", b"\n") if b"\r" in content else content  # `in` is far quicker


def digest(content: bytes) -> str:
    return hashlib.sha256(plain(content)).hexdigest()[:16]


class Manifest(Struct):
    format: int = 1
    # By path: the digest of each file as it was written, and of each recording's sources.
    files: dict[str, str] = {}
    bases: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        """Read the folder's. If it is missing or damaged, every differing file counts as edited."""
        try:
            text = (folder / MANIFEST_NAME).read_text(encoding="utf-8-sig", errors="replace")
            manifest = msgspec.json.decode(text, type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()
        manifest.files = {
            name: written for name, written in manifest.files.items() if _stays_inside(name)
        }
        return manifest

    def save(self, folder: Path) -> None:
        encoded = msgspec.json.encode(self, order="deterministic")
        write_atomically(folder / MANIFEST_NAME, msgspec.json.format(encoded) + b"\n")


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # it knows both kinds of slash
    return bool(path.parts) and not path.anchor and ".." not in path.parts


@dataclass(frozen=True)
class Change:
    """A file that is not as it would be generated now."""

    name: str
    # What would bring it up to date. With "none", the only difference is someone's edit.
    needs: Literal["write", "remove", "none"]
    edited: bool


class GeneratedFolder:
    """A folder, compared with the `wanted` files. The subfolders in `skipped` are left alone."""

    def __init__(self, folder: Path, wanted: Files, skipped: frozenset[str] = frozenset()) -> None:
        self.folder = folder
        self.wanted = wanted
        self._manifest = Manifest.of(folder)
        self._names = sorted(
            {
                *wanted,
                *(name for name in self._manifest.files if name.partition("/")[0] not in skipped),
            }
        )
        self.changes = [change for change in map(self._compare, self._names) if change]

    def update(self, *, overwrite: bool) -> Path | None:
        """Make the changes. Returns the folder that holds copies of the overwritten edits."""
        backup = self._back_up() if overwrite else None
        kept = {change.name for change in self.changes if change.edited and not overwrite}
        pending = {change.name for change in self.changes}
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            for name in (name for name in self._names if name not in kept):
                if name in pending:
                    self._replace(name)
                self._add_to_manifest(name)
        finally:
            self._manifest.save(self.folder)
        return backup

    def first_difference(self, name: str) -> int:
        """The number of the first line that is not as it would be generated."""
        path, wanted = self.folder / name, self.wanted.get(name)
        if not (wanted and path.exists()):
            return 1
        pairs = zip_longest(path.read_bytes().splitlines(), wanted.content.splitlines())
        return next((number for number, (ours, theirs) in enumerate(pairs, 1) if ours != theirs), 1)

    def _compare(self, name: str) -> Change | None:
        path, wanted = self.folder / name, self.wanted.get(name)
        if not path.exists():
            return Change(name, "write", edited=False) if wanted else None
        present, written = path.read_bytes(), self._manifest.files.get(name)
        edited = digest(present) != written
        if wanted is None:
            return Change(name, "remove", edited)
        if digest(present) == digest(wanted.content):
            return None
        return Change(name, "none" if digest(wanted.content) == written else "write", edited)

    def _replace(self, name: str) -> None:
        path = self.folder / name
        if name in self.wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.wanted[name].content)
        else:
            path.unlink()
            _prune(path.parent, self.folder)

    def _add_to_manifest(self, name: str) -> None:
        self._manifest.files.pop(name, None)
        self._manifest.bases.pop(name, None)
        if wanted := self.wanted.get(name):
            self._manifest.files[name] = digest(wanted.content)
            if wanted.sources_digest:
                self._manifest.bases[name] = wanted.sources_digest

    def _back_up(self) -> Path | None:
        """Copy the edited files to beside the folder, since all inside it may go to students."""
        edited = [change.name for change in self.changes if change.edited]
        if not edited:
            return None
        backups = self.folder.with_name(f"{self.folder.name}.backup")
        backup = next(path for number in count(1) if not (path := backups / str(number)).exists())
        write_into(backup, {name: Generated((self.folder / name).read_bytes()) for name in edited})
        return backup


def _prune(folder: Path, top: Path) -> None:
    """Remove the folders that a removal has left empty."""
    for cached in folder.glob("__pycache__/*.pyc"):
        cached.unlink()
    for empty in (folder / "__pycache__", folder, *folder.parents):
        if empty == top:
            return
        if empty.is_dir() and not any(empty.iterdir()):
            empty.rmdir()
