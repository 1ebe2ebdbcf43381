"""What lateness costs a submission, by the times in Gradescope's metadata."""

from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.grades.overrides import People
from grader.grades.policy import Extension, is_before_deadline, late_penalty, longest
from grader.lms.entries import Entry
from grader.text import say


class _Dates(Struct, frozen=True):
    due_date: datetime | None = None


class _User(Struct):
    name: str | None = None
    email: str | None = None
    sid: str | int | None = None
    # With the student's own extension, if Gradescope has granted one.
    assignment: _Dates | None = None


class _Metadata(Struct):
    created_at: datetime
    assignment: _Dates | None = None
    users: list[_User] = []


def late_penalty_of(path: Path, assignment: Assignment) -> tuple[float, str]:
    """The percent of the total to take off, and the reason. A rerun gives the same."""
    if not assignment.late_penalty:
        return 0, ""
    try:
        metadata = msgspec.json.decode(path.read_bytes(), type=_Metadata)
    except (OSError, msgspec.DecodeError) as fault:
        raise GraderError(f"The time of submission is not to be found in {path}: {fault}") from None
    common = (metadata.assignment or _Dates()).due_date
    assignment = replace(assignment, deadline=assignment.deadline or common)
    own = [user.assignment.due_date for user in metadata.users if user.assignment]
    granted = [due for due in own if due and common and due > common]
    extensions: list[Extension | None] = [
        extension
        for extension in (*_listed_extensions(assignment, metadata.users), *granted)
        if not is_before_deadline(assignment, extension)
    ]
    handed_in = metadata.created_at
    percent, reason = late_penalty(assignment, handed_in, longest(assignment, [None, *extensions]))
    if percent and common and handed_in.timestamp() <= common.timestamp():
        say(
            "This is on time in Gradescope, but the `deadline` of course.toml counts. "
            "If the due date has moved, change or remove `deadline`, export again and regrade."
        )
    return percent, reason


def _listed_extensions(assignment: Assignment, users: list[_User]) -> list[Extension]:
    """Those that course.toml gives to any member of the group."""
    entries = []
    for user in users:
        if labels := tuple(str(label) for label in (user.email, user.sid, user.name) if label):
            entries.append(Entry(student=labels[0], name=user.name or "", ids={"label": labels}))
    return [*People(entries).extensions(assignment).values()]
