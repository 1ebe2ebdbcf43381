"""A download as one entry per student, each with a unique id and the place of its files."""

import hashlib
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader import limits
from grader.course.course import Course
from grader.course.own_data import gather_own
from grader.lms.spreadsheets import Table
from grader.submission.files import (
    ZIP_FAULTS,
    Reader,
    Submission,
    Unreadable,
    gather,
    is_link,
    read_member,
)
from grader.text import valid_text

# "canvas" is Canvas's user id and "participant" is Moodle's id for one student in one assignment.
# A "label" is any other id: a username, a student number, an address, a file's name.
Ids = dict[Literal["canvas", "participant", "label"], tuple[str, ...]]
_LONGEST = 120  # bytes
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(?=\.|$)", re.IGNORECASE)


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
            reader.notes.append(f"Skipped {self.name}: its path leads out of the archive.")
        elif is_link(self.member):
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


class PartOfUpload(Struct, frozen=True):
    """Those files of one upload that count, where a student made several."""

    sources: "tuple[Source, ...]"
    # From a file's name in the submission to its name in the upload.
    names: dict[str, str]
    notes: list[str]

    def add_to(self, reader: Reader) -> None:
        whole = Reader()
        for source in self.sources:
            source.add_to(whole)
        reader.notes += [*self.notes, *whole.notes]
        reader.left_out += whole.left_out
        contents = whole.files | whole.data
        for name, original in self.names.items():
            if original in contents:
                InMemory(name, contents[original]).add_to(reader)


Source = OnDisk | InMemory | InZip | TooLarge | PartOfUpload


class StaffWarning(Struct, frozen=True):
    """Something for the instructor to look at. `student` is empty if it concerns no one entry."""

    student: str
    text: str


class Entry(Struct, frozen=True, kw_only=True):
    """One student's work, not yet read."""

    # Unique in its class whatever the letter case, and safe as a folder's name.
    student: str
    name: str = ""
    # The name of its file or folder in a plain class folder.
    origin: str = ""
    ids: Ids = {}
    # Without a zone if the LMS gave none: it is then in the assignment's.
    submitted: datetime | None = None
    # Whether the LMS flags late work instead of giving a time, and whether it flagged this.
    has_late_flag: bool = False
    late: bool = False
    # The student's own deadline in the LMS. It replaces the assignment's.
    due: datetime | None = None
    # As staff set it in the LMS, whatever the times say.
    days_late: float | None = None
    # Whether the LMS takes off points for lateness by itself.
    lms_takes_penalty: bool = False
    files: tuple[Source, ...] = ()
    # The uploads before this one, oldest first. `combine_uploads` decides what counts of them.
    earlier: "tuple[Entry, ...]" = ()
    # As in `Submission`.
    chosen: dict[str, list[str]] = {}
    unused: tuple[PartOfUpload, ...] = ()
    # When the earlier uploads arrived whose work a later one changed, oldest first.
    changed_since: tuple[datetime, ...] = ()
    # Why the work cannot be graded, where the download already shows it.
    problem: str | None = None
    # What to know about its grade, shown beside it in the tables.
    note: str = ""

    def read(self, course: Course | None = None) -> Submission:
        """With a course, what its handout gave the student does not count as their data."""
        if course:
            submission = gather_own(self.student, self._add_files, course)
        else:
            submission = gather(self.student, self._add_files)
        unused: dict[str, bytes] = {}
        for part in self.unused:
            unused |= gather(self.student, part.add_to).files
        return replace(submission, chosen=self.chosen, unused=unused)

    def _add_files(self, reader: Reader) -> None:
        if self.problem:
            raise Unreadable(self.problem)
        for source in self.files:
            source.add_to(reader)


class Download(Struct):
    """A whole class. `kind` names where it came from, such as Canvas."""

    kind: str
    entries: list[Entry] = []
    attention: list[StaffWarning] = []
    # Where the download comes with one. Its last column is the one to fill.
    gradebook: Table | None = None
    # The list that `grader canvas pull` wrote. It tells `push` which attempts were graded.
    canvas_pull: bytes = b""


def _composed(text: str) -> str:
    """As valid Unicode in NFC. macOS stores a file name's accents apart from their letters."""
    return unicodedata.normalize("NFC", valid_text(text))


def safe_name(text: str) -> str:
    """The text as a name that is valid for a file on every system."""
    name = "".join(
        char if char.isprintable() and char not in '<>:"/\\|?*' else "_" for char in _composed(text)
    )
    if len(name.encode()) > _LONGEST:
        name = f"{name.encode()[: _LONGEST - 7].decode(errors='ignore')}~{_digest(text)}"
    name = re.sub(r"^[. ]|[. ]$", "_", name) or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def assign_ids(download: Download) -> Download:
    """Make each entry's id safe and unique. Where ids clash, the name in the download is used."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(download.entries, key=lambda entry: entry.origin):
        groups[_folded(safe_name(entry.student))].append(entry)
    taken = {key for key, group in groups.items() if len(group) == 1}
    entries, clashes, renamed = [], [], {}
    for group in groups.values():
        for entry in group:
            student = safe_name(entry.student)
            if len(group) > 1:
                student = _unused(entry.origin or entry.student, taken)
                clashes.append(StaffWarning(student, _clash(group)))
            renamed[entry.student] = student
            entries.append(replace(entry, student=student, name=_composed(entry.name)))
    attention = [
        StaffWarning(renamed.get(item.student, item.student), _composed(item.text))
        for item in download.attention
    ] + clashes
    entries.sort(key=lambda entry: _folded(entry.student))
    return replace(download, entries=entries, attention=attention)


def _unused(origin: str, taken: set[str]) -> str:
    student, salt = safe_name(origin), origin
    while _folded(student) in taken:
        student = f"{safe_name(origin)}~{_digest(salt)}"
        salt += "+"
    taken.add(_folded(student))
    return student


def _clash(group: list[Entry]) -> str:
    origins = ", ".join(entry.origin or entry.student for entry in group[:5])
    return (
        f"Clashing names: {_composed(origins)}. Each was graded as a student of its own. "
        "If they are one student's, remove all but one or put them in one folder."
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.upper().casefold())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]


def shared_start(names: Collection[str]) -> str:
    """The longest prefix of all the names."""
    pairs = zip(min(names, default=""), max(names, default=""), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
