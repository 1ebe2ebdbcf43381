"""Read a submission (a file, a folder or an archive) into memory, following no link."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grader import limits
from grader.submission.paths import (
    environment_parts,
    in_environments,
    is_absolute,
    member_name,
    unused_name,
)
from grader.submission.ungraded import ungraded_notes
from grader.text import some, valid_text

# What zipfile raises for a damaged, encrypted or unsupported archive.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_ARCHIVE_FAULTS = (OSError, tarfile.TarError, OverflowError, *ZIP_FAULTS)
CODE_SUFFIXES = (".py", ".ipynb")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# A tar has no index, so it is unpacked whole, with any environment in it.
TAR_BYTES = 400 * limits.MB  # all of a submission's together
TAR_ENTRIES = 100_000
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
_CLUTTER |= {"__zip_filename__"}  # from Otter's export


class Unreadable(Exception):
    """Work that cannot be read. The message tells its author why."""


class _OverLimit(Unreadable):
    """The submission as a whole is too large, so skipping one file does not help."""


def leads_out(name: str) -> Unreadable:
    return Unreadable(f"The archive holds a path that leads out of it: {name}")


def is_link(member: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(member.external_attr >> 16)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> bytes:
    """At most `most` bytes, whatever the archive claims about its sizes."""
    if member.file_size > most:
        raise Unreadable(f"{member.filename} is larger than {most // limits.MB} MB.")
    if member.flag_bits & 1:
        raise Unreadable("The archive has a password. Pack it again without one.")
    # zipfile bounds only these two methods while it unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("The archive uses an unusual compression. Pack it as an ordinary zip.")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def check_expansion(members: list[zipfile.ZipInfo]) -> None:
    unpacked = sum(member.file_size for member in members)
    _check_sizes(unpacked, sum(member.compress_size for member in members))


def _check_sizes(unpacked: int, packed: int) -> None:
    if unpacked > max(limits.FILE_BYTES, packed * limits.ARCHIVE_EXPANSION):
        raise Unreadable(
            f"The archive would unpack to {unpacked // limits.MB:,} MB, "
            f"over {limits.ARCHIVE_EXPANSION} times its size."
        )


class _Member(Struct, frozen=True):
    """A file in a zip or a tar. Links and special files have no `read`."""

    name: str
    size: int
    read: Callable[[], bytes] | None


def _zip_members(data: bytes) -> list[_Member]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    return [
        _Member(
            member_name(member),
            member.file_size,
            None if is_link(member) else partial(read_member, archive, member, limits.FILE_BYTES),
        )
        for member in archive.infolist()
    ]


def _tar_members(data: bytes) -> list[_Member]:
    def read(member: tarfile.TarInfo) -> bytes:
        stream = archive.extractfile(member)
        assert stream
        return stream.read()

    archive = tarfile.TarFile(fileobj=io.BytesIO(data), encoding="utf-8")
    members = list(islice(archive, TAR_ENTRIES + 1))
    if len(members) > TAR_ENTRIES:
        raise _OverLimit(f"The archive holds over {TAR_ENTRIES:,} files and folders.")
    # tarfile takes a damaged header for the end of the archive.
    if data[archive.offset : archive.offset + tarfile.BLOCKSIZE].strip(b"\0"):
        raise tarfile.ReadError
    return [
        _Member(member.name, max(member.size, 0), partial(read, member) if member.isreg() else None)
        for member in members
        if not member.isdir()
    ]


def _decompressed(data: bytes, most: int) -> bytes:
    """Judged by its first bytes, since browsers decompress a file and keep its name."""
    for start, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
        if data.startswith(start):
            with module.open(io.BytesIO(data)) as stream:
                return bytes(stream.read(most))
    return data


class Submission(Struct, frozen=True):
    """One student's code files by relative path. With a `problem`, there are none."""

    student: str
    files: dict[str, bytes] = {}
    problem: str | None = None
    notes: list[str] = []
    # The other files, which the code may open.
    data: dict[str, bytes] = {}
    # Where uploads were combined: by exercise, the only files that count for it.
    chosen: dict[str, list[str]] = {}
    # Code files of other uploads that do not count. They are only shown to staff.
    unused: dict[str, bytes] = {}


def is_clutter(name: str) -> bool:
    """Whether a system or tool, not a student, made this file or folder."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def read_submission(path: Path, student: str) -> Submission:
    name = "" if path.is_dir() else path.name
    return gather(student, lambda reader: reader.add_path(str(path), name))


def unpack_submission(files: Iterable[tuple[str, bytes]], student: str) -> Submission:
    """The same as `read_submission`, for files that are not on disk."""

    def add_all(reader: Reader) -> None:
        for name, data in files:
            if not any(map(is_clutter, PurePosixPath(name).parts)):
                reader.add_file(name, len(data), partial(bytes, data))

    return gather(student, add_all)


def gather(student: str, add: "Callable[[Reader], None]") -> Submission:
    reader = Reader()
    try:
        add(reader)
    except Unreadable as fault:
        return Submission(student, problem=valid_text(str(fault)))
    except OSError as fault:
        return Submission(student, problem=f"The submission could not be read: {fault.strerror}.")
    notes = [valid_text(note) for note in reader.notes[:10]]
    if len(reader.notes) > 10:
        notes.append("More files were skipped than are named here.")
    if reader.data:
        notes += ungraded_notes(reader.files, reader.data)
    if reader.left_out and reader.files:
        most = f"{limits.DATA_BYTES // limits.MB} MB or {limits.DATA_FILES:,} files"
        notes.append(
            f"The code cannot open {valid_text(some(reader.left_out))}: data may take up {most}."
        )
    data = dict(sorted(reader.data.items()))
    if files := dict(sorted(reader.files.items())):
        return Submission(student, files, notes=notes, data=data)
    found = f"Found only: {valid_text(', '.join(reader.others[:5]))}." if reader.others else ""
    problem = " ".join(["The submission holds no .py or .ipynb file to grade.", *notes, found])
    return Submission(student, problem=problem.strip(), data=data)


def _is_ignored(path: str) -> bool:
    return any(is_clutter(part) for part in path.split("/") if part not in (".", ".."))


def _reason(fault: Exception) -> str:
    if isinstance(fault, Unreadable):
        return str(fault)
    return "It is damaged, or not what its name says. Pack it again."


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


class Reader:
    """Counts what it reads, so that one submission's limits hold across nested archives."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.data: dict[str, bytes] = {}
        self.notes: list[str] = []
        self.others: list[str] = []
        self._entries = 0
        self._bytes = 0
        self._data_bytes = 0
        self._tar_bytes = 0
        # The names of data files that a limit has kept out.
        self.left_out: list[str] = []

    def add_path(self, top: str, top_name: str) -> None:
        pending = [(top, top_name)]
        while pending:
            path, name = pending.pop()
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode):
                self.add_file(name, status.st_size, partial(_read, path))
            elif stat.S_ISDIR(status.st_mode):
                children = sorted(os.listdir(path), reverse=True)
                self._count_entries(len(children))
                ignored = environment_parts(name, children)
                pending += [
                    (f"{path}/{child}", f"{name}/{child}" if name else child)
                    for child in children
                    if not is_clutter(child) and child not in ignored
                ]
            else:
                skipped = name or os.path.basename(path)
                self.notes.append(f"Skipped {skipped}: it is a link. Hand in the file itself.")

    def add_file(self, name: str, size: int, read: Callable[[], bytes], depth: int = 0) -> None:
        is_archive = name.lower().endswith(ARCHIVE_SUFFIXES)
        # Browsers and mail programs turn hw.ipynb into hw.ipynb.json, and hw.py into hw.py.txt.
        code_name = name.removesuffix(".txt").removesuffix(".json")
        if not is_archive and not code_name.lower().endswith(CODE_SUFFIXES):
            self.others.append(name)
            self._add_data(name, size, read)
            return
        if size > limits.FILE_BYTES:
            self.notes.append(f"Skipped {name}: it is over {limits.FILE_BYTES // limits.MB} MB.")
            return
        self._bytes += size
        if self._bytes > limits.SUBMISSION_BYTES:
            raise _OverLimit(f"The submission is over {limits.SUBMISSION_BYTES // limits.MB} MB.")
        if is_archive:
            self._add_archive(name, read(), depth + 1)
        elif len(self.files) == limits.CODE_FILES:
            raise _OverLimit(f"The submission holds over {limits.CODE_FILES} code files.")
        else:
            self.files[unused_name(valid_text(code_name), self.files)] = read()

    def _add_data(self, name: str, size: int, read: Callable[[], bytes]) -> None:
        """Add a data file. If not all fit, drop the largest: a video must not push out a table."""
        while self.data and self._data_bytes + size > limits.DATA_BYTES:
            largest = max(self.data, key=lambda kept: len(self.data[kept]))
            if len(self.data[largest]) <= size:
                break
            self._data_bytes -= len(self.data.pop(largest))
            self.left_out.append(largest)
        if self._data_bytes + size > limits.DATA_BYTES or len(self.data) == limits.DATA_FILES:
            self.left_out.append(name)
            return
        try:
            self.data[unused_name(valid_text(name), self.data)] = read()
            self._data_bytes += size
        except (Unreadable, *_ARCHIVE_FAULTS):  # which must not cost the code beside it
            self.notes.append(f"Skipped {name}: it could not be read.")

    def _add_archive(self, name: str, data: bytes, depth: int) -> None:
        """Add an archive's files. If it is refused, the work beside it still counts."""
        before = dict(self.files), self._entries, self._bytes
        data_before = dict(self.data), self._data_bytes
        try:
            if depth > limits.ARCHIVE_DEPTH:
                raise Unreadable(f"Archives are nested over {limits.ARCHIVE_DEPTH} deep.")
            self._add_members(self._members(name, data), name, len(data), depth)
        except (Unreadable, *_ARCHIVE_FAULTS) as fault:
            if isinstance(fault, _OverLimit):
                if depth > 1:
                    raise
                self.files, self._entries, self._bytes = before
            self.notes.append(f"Refused {name}. {_reason(fault)}")
        if len(self.files) == len(before[0]):
            # An archive without code is data, which the program may open as an archive.
            self.data, self._data_bytes = data_before
            self._add_data(name, len(data), lambda: data)

    def _members(self, name: str, data: bytes) -> list[_Member]:
        if name.lower().endswith(".zip"):
            return _zip_members(data)
        allowed = max(limits.FILE_BYTES, len(data) * limits.ARCHIVE_EXPANSION)
        most = max(0, min(allowed, TAR_BYTES - self._tar_bytes))
        # Charged first, so that an archive which fails near its end counts too.
        self._tar_bytes += most
        unpacked = _decompressed(data, most + 1)
        if len(unpacked) > most:
            raise Unreadable(f"The archive would unpack to over {most // limits.MB:,} MB.")
        self._tar_bytes -= most - len(unpacked)
        return _tar_members(unpacked)

    def _add_members(self, members: list[_Member], name: str, packed: int, depth: int) -> None:
        members = [member for member in members if not _is_ignored(member.name)]
        ignored = in_environments(member.name for member in members)
        members = [member for member in members if member.name not in ignored]
        members = [member for member in members if not member.name.endswith("/")]
        self._count_entries(len(members))
        # A member that is too large is never unpacked, and must not cost the others.
        sizes = [member.size for member in members]
        _check_sizes(sum([size for size in sizes if size <= limits.FILE_BYTES] or sizes), packed)
        for member in members:
            path = PurePosixPath(member.name)
            if is_absolute(member.name) or ".." in path.parts:
                self.notes.append(f"Skipped {member.name}: its path leads out of the archive.")
            elif member.read is None:
                self.notes.append(f"Skipped {name}/{path}: it is a link. Hand in the file itself.")
            else:
                try:
                    self.add_file(f"{name}/{path}", member.size, member.read, depth)
                except _OverLimit:
                    raise
                except (Unreadable, *_ARCHIVE_FAULTS) as fault:
                    self.notes.append(f"Skipped {name}/{path}. {_reason(fault)}")

    def _count_entries(self, count: int) -> None:
        self._entries += count
        if self._entries > limits.ENTRIES:
            raise _OverLimit(f"The submission holds over {limits.ENTRIES:,} files and folders.")
