"""What a download is read into."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.classroom.downloads.sources import Source
from grader.course.model import Course
from grader.judge.own_data import gather_own
from grader.submission.archive import Unreadable
from grader.submission.files import Reader, Submission, gather

# "canvas" is Canvas's user id and "participant" is Moodle's id for one student in one assignment.
# A "label" is any other id: a username, a student number, an address, a file's name.
Ids = dict[Literal["canvas", "participant", "label"], tuple[str, ...]]


class Attention(Struct, frozen=True):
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
    late: bool = False
    files: tuple[Source, ...] = ()
    # Why the work cannot be graded, where the download already shows it.
    problem: str | None = None

    def read(self, course: Course | None = None) -> Submission:
        """With a course, what its handout gave the student does not count as their data."""
        if course:
            return gather_own(self.student, self._add_files, course)
        return gather(self.student, self._add_files)

    def _add_files(self, reader: Reader) -> None:
        if self.problem:
            raise Unreadable(self.problem)
        for source in self.files:
            source.add_to(reader)


class Download(Struct):
    kind: str
    entries: list[Entry] = []
    attention: list[Attention] = []
