"""The folder that `grader canvas pull` writes: a list of the class, and every attempt's files."""

import re
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader import limits
from grader.course.config import Config
from grader.errors import UsageError
from grader.lms.canvas import Canvas, original_names
from grader.lms.entries import Download, Entry, PartOfUpload
from grader.lms.layout import Layout, latest_of
from grader.lms.roster import Wanted
from grader.lms.spreadsheets import Line, Table
from grader.lms.tree import Node, sources_of

LISTING = "canvas-pull.json"
# Each file in it is named like `90031_hw.py`, after the attachment's id.
FILES = "canvas-files"
_FORMAT = 1
_KINDS = {
    "online_text_entry": "a text entry",
    "online_url": "a web address",
    "media_recording": "a recording",
    "student_annotation": "an annotated document",
    "online_quiz": "a quiz",
    "discussion_topic": "a discussion post",
    "basic_lti_launch": "work in an external tool",
}


class File(Struct):
    id: int
    name: str
    # Why it was not fetched, if the rest can be graded without it.
    skipped: str = ""


class Attempt(Struct):
    submitted: datetime
    # Canvas's `submission_type`.
    kind: str
    files: list[File]


class Timing(Struct, frozen=True):
    """What Canvas says of a student's time, with the meanings that `Entry` gives."""

    submitted: datetime | None
    due: datetime | None
    days_late: float | None
    lms_takes_penalty: bool


class Student(Struct, kw_only=True):
    # Canvas's user id, and the student's id in the results.
    user: int
    student: str
    name: str
    sis_id: str
    login: str
    # The score that Canvas held, or EX.
    mark: str
    group: str
    timing: Timing
    # Oldest first.
    attempts: list[Attempt]


class Pull(Struct, kw_only=True):
    format: int = _FORMAT
    # Of the assignment's page.
    address: str
    # As in the gradebook's export, such as `Lab 1 (5567)`.
    heading: str
    points: float
    # None until the first pull has finished.
    students: list[Student] | None


def decode_pull(data: bytes, place: Path | str) -> Pull:
    try:
        pull = msgspec.json.decode(data, type=Pull)
    except (ValueError, msgspec.DecodeError):
        raise UsageError(f"{place} is damaged. Pull into a new folder.") from None
    if pull.format != _FORMAT:
        raise UsageError(f"{place} is from a later version of the grader. Upgrade this one.")
    return pull


def pulled_assignment(folder: Path, config: Config) -> str | None:
    """The course's assignment that this folder was pulled for, if that is clear."""
    if not (path := folder / LISTING).is_file():
        return None
    pull = decode_pull(path.read_bytes(), path)
    book = Canvas(gradebook_of(pull), Wanted(pull.heading, []))
    declared = config.assignments
    fitting = [name for name in declared if book.fills_column_of(declared[name], name)]
    return fitting[0] if len(fitting) == 1 else None


def _read(nodes: list[Node]) -> Download | None:
    by_name = {node.name: node for node in nodes}
    if LISTING not in by_name:
        return None
    listing = by_name[LISTING].read(limits.METADATA_BYTES)
    pull = decode_pull(listing, LISTING)
    if pull.students is None:
        raise UsageError("The pull from Canvas did not finish. Run `grader canvas pull` again.")
    stored: list[Node] = list(by_name[FILES].children) if FILES in by_name else []
    files = {node.name.partition("_")[0]: node for node in stored}
    entries = [_entry(student, files) for student in pull.students if student.attempts]
    return Download("Canvas", entries, gradebook=gradebook_of(pull), canvas_pull=listing)


LAYOUT = Layout(re.compile(f"{LISTING}|{FILES}"), _read)


def _entry(student: Student, stored: dict[str, Node]) -> Entry:
    entry = Entry(
        student=student.student,
        name=student.name,
        origin=student.group,  # its members are one team
        ids={"canvas": (str(student.user),)},
        due=student.timing.due,
        days_late=student.timing.days_late,
        lms_takes_penalty=student.timing.lms_takes_penalty,
        note=student.group and f"Group: {student.group}",
    )
    for file in (file for attempt in student.attempts for file in attempt.files):
        # The other files or attempts alone might earn less than the student deserves.
        if not file.skipped and str(file.id) not in stored:
            problem = f"{file.name} has not been fetched. Run `grader canvas pull` again."
            return replace(entry, submitted=student.timing.submitted, problem=problem)
    return latest_of([_upload(entry, attempt, stored) for attempt in student.attempts])


def _upload(entry: Entry, attempt: Attempt, stored: dict[str, Node]) -> Entry:
    entry = replace(entry, submitted=attempt.submitted)
    if not attempt.files:
        kind = _KINDS.get(attempt.kind, "without any file")
        problem = f"The submission is {kind}, which is not graded. Upload a .py file or a notebook."
        return replace(entry, problem=problem)
    fetched = {file.name: stored[str(file.id)] for file in attempt.files if not file.skipped}
    notes = [f"Skipped {file.name}: {file.skipped}." for file in attempt.files if file.skipped]
    return replace(entry, files=(*sources_of(original_names(fetched)), PartOfUpload((), {}, notes)))


def gradebook_of(pull: Pull) -> Table:
    """What an export of this assignment's column would hold."""
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", pull.heading]
    rows = [["Points Possible", "", "", "", "", str(pull.points)]] + [
        [student.name, str(student.user), student.sis_id, student.login, "", student.mark]
        for student in pull.students or ()
    ]
    return Table(Path("Canvas"), header, [Line(*line) for line in enumerate(rows, 2)])
