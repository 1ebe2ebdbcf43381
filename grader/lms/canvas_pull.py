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
from grader.lms.entries import Download, Entry, PartOfUpload, StaffWarning
from grader.lms.layout import Layout, latest_of
from grader.lms.roster import Wanted
from grader.lms.spreadsheets import Line, Table
from grader.lms.tree import Node, sources_of
from grader.text import decode_unicode

LISTING = "canvas-pull.json"
# Each file in it is named like `90031_hw.py`, after the attachment's id.
FILES = "canvas-files"
# The instructor writes it, since a file that was deleted would be fetched again.
LEAVE_OUT = "leave-out.txt"
_HOW_TO_REMOVE = (
    f"To remove an upload from a pull, add a line to {LEAVE_OUT} in its folder, with the student's "
    "id and the attempt's number in Canvas, as in `quillmara_4412 2`."
)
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
    email: str = ""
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
    download = Download("Canvas", gradebook=gradebook_of(pull), canvas_pull=listing)
    # By student, and then by Canvas's number.
    attempts = {one.student: dict(enumerate(one.attempts, 1)) for one in pull.students}
    if LEAVE_OUT in by_name:
        text = decode_unicode(by_name[LEAVE_OUT].read(limits.METADATA_BYTES))
        download.attention += _leave_out(text, attempts)
    for student in pull.students:
        if own := list(attempts[student.student].values()):
            download.entries.append(_entry(student, own, files))
            download.attention += (
                StaffWarning(
                    student.student, f"An earlier upload lacks {file.name}: {file.skipped}."
                )
                for attempt in own[:-1]
                for file in attempt.files
                if file.skipped
            )
    if any(entry.earlier for entry in download.entries):
        download.attention.append(StaffWarning("", _HOW_TO_REMOVE))
    return download


LAYOUT = Layout(re.compile(f"{LISTING}|{FILES}|{LEAVE_OUT}"), _read)


def _leave_out(text: str, attempts: dict[str, dict[int, Attempt]]) -> list[StaffWarning]:
    """Remove the attempts that the text lists, and return a remark on each line."""
    remarks = []
    for line in dict.fromkeys(filter(None, map(str.strip, text.splitlines()))):
        parts = re.fullmatch(r"([^\s,;]+)[\s,;]+(\d{1,6})", line)
        own = attempts.get(parts[1], {}) if parts else {}
        if not parts or int(parts[2]) not in own:
            cause = "it is not a student's id and the number of one of their attempts"
        elif len(own) == 1:
            cause = "no other attempt is left. Set score in the overrides file instead"
        else:
            del own[int(parts[2])]
            remarks.append(StaffWarning(parts[1], f"{LEAVE_OUT} removes attempt {parts[2]}."))
            continue
        remarks.append(StaffWarning("", f"{LEAVE_OUT}: {line!r} was not applied, since {cause}."))
    return remarks


def _entry(student: Student, attempts: list[Attempt], stored: dict[str, Node]) -> Entry:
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
    for file in (file for attempt in attempts for file in attempt.files):
        # The other files or attempts alone might earn less than the student deserves.
        if not file.skipped and str(file.id) not in stored:
            problem = f"{file.name} has not been fetched. Run `grader canvas pull` again."
            return replace(entry, submitted=student.timing.submitted, problem=problem)
    return latest_of([_upload(entry, attempt, stored) for attempt in attempts])


def _upload(entry: Entry, attempt: Attempt, stored: dict[str, Node]) -> Entry:
    entry = replace(entry, submitted=attempt.submitted)
    if not attempt.files:
        kind = _KINDS.get(attempt.kind, "without any file")
        problem = f"The submission is {kind}, which is not graded. Upload a .py file or a notebook."
        return replace(entry, problem=problem)
    fetched = {}
    for file in (file for file in attempt.files if not file.skipped):
        # Files from different folders in Canvas may share a name.
        name = f"{file.id}/{file.name}" if file.name in fetched else file.name
        fetched[name] = stored[str(file.id)]
    notes = [f"Skipped {file.name}: {file.skipped}." for file in attempt.files if file.skipped]
    return replace(entry, files=(*sources_of(original_names(fetched)), PartOfUpload((), {}, notes)))


def gradebook_of(pull: Pull) -> Table:
    """What an export of this assignment's column would hold, and the email addresses."""
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Email", "Section", pull.heading]
    rows = [["Points Possible", "", "", "", "", "", str(pull.points)]] + [
        [one.name, str(one.user), one.sis_id, one.login, one.email, "", one.mark]
        for one in pull.students or ()
    ]
    return Table(Path("Canvas"), header, [Line(*line) for line in enumerate(rows, 2)])
