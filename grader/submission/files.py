"""Read a submission (a file, a folder or a zip) into memory, following no link."""

import io
import lzma
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from msgspec import Struct

from grader import limits
from grader.text import some, valid_text

# What zipfile raises for a damaged, encrypted or unsupported archive.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
CODE_SUFFIXES = (".py", ".ipynb")
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}


class Unreadable(Exception):
    """Work that cannot be read. The message tells its author why."""


def leads_out(name: str) -> Unreadable:
    return Unreadable(f"The archive holds a path that leads out of it: {name}")


def is_link(member: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(member.external_attr >> 16)


def member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    """Where the member would be unpacked. Refuses links and paths that leave the archive."""
    path = PureWindowsPath(member.filename)  # reads both kinds of slash
    if path.anchor or ".." in path.parts:
        raise leads_out(member.filename)
    if is_link(member):
        raise Unreadable(f"The archive holds a link, {member.filename}. Pack the file itself.")
    return PurePosixPath(*path.parts)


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
    packed = sum(member.compress_size for member in members)
    if unpacked > max(limits.FILE_BYTES, packed * limits.ARCHIVE_EXPANSION):
        raise Unreadable(
            f"The archive would unpack to {unpacked // limits.MB:,} MB, "
            f"over {limits.ARCHIVE_EXPANSION} times its size."
        )


class Submission(Struct, frozen=True):
    """One student's code files by relative path. With a `problem`, there are none."""

    student: str
    files: dict[str, bytes] = {}
    problem: str | None = None
    notes: list[str] = []
    # The other files, which the code may open.
    data: dict[str, bytes] = {}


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
    if reader.left_out and reader.files:
        most = f"{limits.DATA_BYTES // limits.MB} MB or {limits.DATA_FILES:,} files"
        notes.append(
            f"The code cannot open {valid_text(some(reader.left_out))}: data may take up {most}."
        )
    if files := dict(sorted(reader.files.items())):
        return Submission(student, files, notes=notes, data=dict(sorted(reader.data.items())))
    found = f"Found only: {valid_text(', '.join(reader.others[:5]))}." if reader.others else ""
    problem = " ".join(["The submission holds no .py or .ipynb file to grade.", *notes, found])
    return Submission(student, problem=problem.strip())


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
                if "pyvenv.cfg" not in children or path is top:
                    prefix = f"{name}/" if name else ""
                    pending += [(f"{path}/{c}", prefix + c) for c in children if not is_clutter(c)]
            else:
                skipped = name or os.path.basename(path)
                self.notes.append(f"Skipped {skipped}: it is a link or a special file.")

    def add_file(self, name: str, size: int, read: Callable[[], bytes], depth: int = 0) -> None:
        is_archive = name.lower().endswith(".zip")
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
            raise Unreadable(f"The submission is over {limits.SUBMISSION_BYTES // limits.MB} MB.")
        if is_archive:
            self._add_archive(name, read(), depth + 1)
        elif len(self.files) == limits.CODE_FILES:
            raise Unreadable(f"The submission holds over {limits.CODE_FILES} code files.")
        else:
            self.files[valid_text(name if code_name in self.files else code_name)] = read()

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
            self.data[valid_text(name)] = read()
            self._data_bytes += size
        except (Unreadable, OSError, *ZIP_FAULTS):  # which must not cost the code beside it
            self.notes.append(f"Skipped {name}: it could not be read.")

    def _add_archive(self, name: str, data: bytes, depth: int) -> None:
        """Add an archive's files. If it is refused, the work beside it still counts."""
        before = dict(self.files), self._entries, self._bytes
        data_before = dict(self.data), self._data_bytes
        try:
            if depth > limits.ARCHIVE_DEPTH:
                raise Unreadable(f"Archives are nested over {limits.ARCHIVE_DEPTH} deep.")
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self._add_members(archive, name, depth)
        except (Unreadable, OSError, *ZIP_FAULTS) as fault:
            if depth > 1 and isinstance(fault, Unreadable):
                raise
            self.files, self._entries, self._bytes = before
            reason = fault if isinstance(fault, Unreadable) else "It is damaged, or not a zip file."
            self.notes.append(f"Refused {name}. {reason}")
        if len(self.files) == len(before[0]):
            # An archive without code is data, which the program may open as an archive.
            self.data, self._data_bytes = data_before
            self._add_data(name, len(data), lambda: data)

    def _add_members(self, archive: zipfile.ZipFile, name: str, depth: int) -> None:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir()
            and not any(is_clutter(p) and p != ".." for p in PurePosixPath(member.filename).parts)
        ]
        self._count_entries(len(members))
        check_expansion(members)
        for member in members:
            read = partial(read_member, archive, member, limits.FILE_BYTES)
            self.add_file(f"{name}/{member_path(member)}", member.file_size, read, depth)

    def _count_entries(self, count: int) -> None:
        self._entries += count
        if self._entries > limits.ENTRIES:
            raise Unreadable(f"The submission holds over {limits.ENTRIES:,} files and folders.")
