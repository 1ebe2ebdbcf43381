"""Where a student's files are. A source reads them only when asked."""

import zipfile
from functools import partial

from msgspec import Struct

from grader import limits
from grader.submission.archive import ZIP_FAULTS, Unreadable, is_link, leads_out, read_member
from grader.submission.files import Reader


class OnDisk(Struct, frozen=True):
    """A file or a folder. `name` is its path within the submission, and may be empty."""

    name: str
    path: str

    def add_to(self, reader: Reader) -> None:
        reader.add_path(self.path, self.name)


class InMemory(Struct, frozen=True):
    name: str
    data: bytes

    def add_to(self, reader: Reader) -> None:
        reader.add_file(self.name, len(self.data), partial(bytes, self.data))


class InZip(Struct, frozen=True):
    """A member of the class's zip, which `read_class` holds open."""

    name: str
    archive: zipfile.ZipFile
    member: zipfile.ZipInfo

    def add_to(self, reader: Reader) -> None:
        if ".." in self.name.split("/"):
            raise leads_out(self.name)
        if is_link(self.member):
            reader.notes.append(f"Skipped {self.name}: it is a link.")
        else:
            reader.add_file(self.name, self.member.file_size, self.read)

    def read(self, most: int = limits.FILE_BYTES) -> bytes:
        try:
            return read_member(self.archive, self.member, most)
        except (*ZIP_FAULTS, OSError):
            raise Unreadable(f"{self.name} is damaged in the class's download.") from None


class TooLarge(Struct, frozen=True):
    """A data file that was not even fetched."""

    name: str

    def add_to(self, reader: Reader) -> None:
        reader.left_out.append(self.name)


Source = OnDisk | InMemory | InZip | TooLarge
