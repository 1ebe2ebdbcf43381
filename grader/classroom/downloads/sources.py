"""Where a student's files are. A source is small, can be pickled, and reads only when asked."""

import os
import zipfile
from functools import partial
from pathlib import Path

from msgspec import Struct

from grader import limits
from grader.errors import GraderError
from grader.submission.archive import ZIP_FAULTS, Unreadable, is_link, leads_out, read_member
from grader.submission.files import Reader


class OnDisk(Struct, frozen=True):
    """A file or a folder. `name` is its path within the submission, and may be empty."""

    name: str
    path: str

    def add_to(self, reader: Reader) -> None:
        reader.add_path(Path(self.path), self.name)


class InMemory(Struct, frozen=True):
    name: str
    data: bytes

    def add_to(self, reader: Reader) -> None:
        reader.add_file(self.name, len(self.data), partial(bytes, self.data))


class InZip(Struct, frozen=True, gc=False):
    """A member of the class's zip, by position, because names can repeat."""

    name: str
    archive: str
    position: int
    checksum: int

    def add_to(self, reader: Reader) -> None:
        member = self._member()
        if ".." in self.name.split("/"):
            raise leads_out(self.name)
        if is_link(member):
            reader.notes.append(f"Skipped {self.name or member.filename}: it is a link.")
        else:
            reader.add_file(self.name, member.file_size, self.read)

    def read(self, most: int = limits.FILE_BYTES) -> bytes:
        try:
            return read_member(open_zip(self.archive), self._member(), most)
        except (*ZIP_FAULTS, OSError):
            raise Unreadable(f"{self.name} is damaged in the class's download.") from None

    def _member(self) -> zipfile.ZipInfo:
        try:
            member = open_zip(self.archive).infolist()[self.position]
            if self.checksum == member.CRC:
                return member
        except (*ZIP_FAULTS, OSError, IndexError):
            pass
        raise GraderError(f"{self.archive} changed while it was being graded. Run again.")


Source = OnDisk | InMemory | InZip

# By process too: a forked worker would share its parent's position in the file.
_open_zips: dict[tuple[int, str], zipfile.ZipFile] = {}


def open_zip(path: str) -> zipfile.ZipFile:
    """Opened once per process, since opening reads the list of the whole class."""
    key = os.getpid(), path
    if key not in _open_zips:
        _open_zips[key] = zipfile.ZipFile(path)
    return _open_zips[key]


def close_zip(path: str) -> None:
    if archive := _open_zips.pop((os.getpid(), path), None):
        archive.close()
