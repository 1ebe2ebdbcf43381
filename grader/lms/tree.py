"""One view of a class's files, whether they are on disk or in a zip."""

import os
import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from grader import limits
from grader.lms.entries import InZip, OnDisk, Source
from grader.submission.files import Unreadable, is_clutter, is_link, leads_out
from grader.submission.paths import (
    DEEPEST,
    environment_parts,
    is_absolute,
    legacy_name,
    member_name,
)

_ENCRYPTED = 0x1


class DiskNode:
    """A file or folder on disk. Links and special files have `is_link`, and are never opened."""

    def __init__(
        self, path: str, mode: int, left_out: frozenset[str], encoding: str | None
    ) -> None:
        self.name = os.path.basename(path)
        # Unpacking a zip can leave its names in their old encoding.
        if encoding and not _is_utf8(raw := os.fsencode(self.name)):
            with suppress(UnicodeError):
                self.name = raw.decode(encoding)
        self._encoding = encoding
        self.is_folder = stat.S_ISDIR(mode)
        self.is_link = not self.is_folder and not stat.S_ISREG(mode)
        self._path = path
        self._left_out = left_out

    @cached_property
    def children(self) -> list["DiskNode"]:
        if not self.is_folder:
            return []
        with os.scandir(self._path) as listing:
            nodes = [
                DiskNode(
                    child.path,
                    child.stat(follow_symlinks=False).st_mode,
                    self._left_out,
                    self._encoding,
                )
                for child in sorted(listing, key=lambda child: child.name)
                if not is_clutter(child.name) and child.path not in self._left_out
            ]
        return [node for node in nodes if not node._only_leads_to_left_out()]

    def _only_leads_to_left_out(self) -> bool:
        inside = self._path + os.sep
        return any(path.startswith(inside) for path in self._left_out) and not self.children

    @property
    def is_clone(self) -> bool:
        return os.path.lexists(Path(self._path, ".git"))

    def sources(self, name: str) -> list[Source]:
        return [OnDisk(name, self._path)]

    def read(self, most: int) -> bytes:
        if self.is_folder or self.is_link:
            return b""
        with Path(self._path).open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > most:
                raise Unreadable(f"{self.name} is larger than {most // limits.MB} MB.")
            return stream.read()


class ZipNode:
    """A file or folder in a zip, with the same interface as `DiskNode`."""

    def __init__(self, name: str, member: InZip | None = None, is_link: bool = False) -> None:
        self.name = name
        self.is_folder = member is None
        self.is_link = is_link
        self.is_clone = False
        self.children: list[ZipNode] = []
        self._member = member

    def sources(self, name: str) -> list[Source]:
        return list(self._members(name))

    def _members(self, top_name: str) -> Iterator[InZip]:
        pending = [(self, top_name)]
        while pending:
            node, name = pending.pop()
            if member := node._member:
                yield InZip(name, member.archive, member.member)
            else:
                ignored = environment_parts(name, [child.name for child in node.children])
                pending += [
                    (child, f"{name}/{child.name}" if name else child.name)
                    for child in reversed(node.children)
                    if child.name not in ignored
                ]

    def read(self, most: int) -> bytes:
        return self._member.read(most) if self._member else b""


Node = DiskNode | ZipNode


def sources_of(files: Iterable[tuple[str | None, Node]]) -> tuple[Source, ...]:
    """The files below each node, under the name paired with it.

    With a name of None, a file keeps its own, and a folder's contents go at the top.
    """
    return tuple(
        source
        for name, node in files
        if not is_clutter(name or "")
        for source in node.sources(name or ("" if node.is_folder else node.name))
    )


def folder_tree(path: Path, leave_out: list[Path], encoding: str | None) -> DiskNode:
    return DiskNode(
        str(path), stat.S_IFDIR, frozenset(str(other.resolve()) for other in leave_out), encoding
    )


def zip_tree(archive: zipfile.ZipFile, size: int, encoding: str | None) -> ZipNode:
    _check_members(archive.infolist(), size)
    root = ZipNode("")
    folders: dict[tuple[int, str], ZipNode] = {}
    for member in archive.infolist():
        name = member_name(member, encoding)
        if is_absolute(name):
            raise leads_out(name)
        parts = [part for part in name.split("/", DEEPEST) if part not in ("", ".")]
        is_folder = name.endswith("/")
        node = root
        for depth, part in enumerate(parts, 1):
            if is_clutter(part) and part != "..":
                node.is_clone |= part == ".git"
                break
            if depth == len(parts) and not is_folder:
                source = InZip(part, archive, member)
                node.children.append(ZipNode(part, source, is_link(member)))
                break
            key = id(node), part
            if key not in folders:
                folders[key] = ZipNode(part)
                node.children.append(folders[key])
            node = folders[key]
    return root


def legacy_names(archive: zipfile.ZipFile) -> list[bytes]:
    """The names that are not Unicode."""
    names = (legacy_name(member) for member in archive.infolist() if not member.filename.isascii())
    return [name for name in names if name and not _is_utf8(name)]


def _is_utf8(name: bytes) -> bool:
    return name.decode(errors="ignore").encode() == name


def _check_members(members: list[zipfile.ZipInfo], size: int) -> None:
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise Unreadable("It has a password. Unpack it, and give the folder.")
    # One student's huge files must not stop the class, so only what could be read is counted.
    unpacked = sum(member.file_size for member in members if member.file_size <= limits.FILE_BYTES)
    if unpacked > max(limits.CLASS_EXPANSION_BYTES, size * limits.ARCHIVE_EXPANSION):
        raise Unreadable(
            f"It would unpack to {unpacked // limits.MB:,} MB, "
            f"over {limits.ARCHIVE_EXPANSION} times its size."
        )
