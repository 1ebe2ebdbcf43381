"""`grader canvas pull`: bring a folder up to date with an assignment's submissions.

A file is named after its attachment, which never changes, and the class's list is replaced last.
So an interrupted pull leaves the earlier one whole, and the next keeps what was fetched.
"""

import re
from pathlib import Path

import msgspec

from grader import limits
from grader.canvas.client import Client
from grader.canvas.model import Attachment, Class, Submission, User, Version
from grader.canvas.parallel import failures
from grader.canvas.transport import Refused
from grader.errors import GraderError, UsageError
from grader.files import write_atomically
from grader.lms.canvas_pull import FILES, LISTING, Attempt, File, Pull, Student, decode_pull
from grader.lms.entries import safe_name
from grader.lms.spreadsheets import squash
from grader.submission.files import is_clutter
from grader.text import count, say, some


def pull_class(address: str, folder: Path) -> int:
    """Returns the exit status."""
    client = Client(address)
    earlier = _earlier_pull(folder, client.address)
    live = client.read_class("user", "submission_history")
    assignment, emails = live.assignment, client.emails()
    pull = Pull(
        address=client.address,
        heading=f"{assignment.name} ({assignment.id})",
        points=assignment.points_possible or 0,
        students=None,
    )
    if not earlier:
        folder.mkdir(parents=True, exist_ok=True)
        _save(pull, folder)
    files = _Files(client, folder / FILES)
    files.fetch(list(live.submissions.values()))
    known = {student.user: student for student in (earlier and earlier.students) or ()}
    pull.students = [
        _student(live, own, own.attempts or _latest(together), files, known.get(own.user_id))
        for together in live.graded_together()
        for own in together
    ]
    for student in pull.students:
        student.email = emails.get(student.user, "")
    _save(pull, folder)
    _print(pull.students, known, files)
    say(f"Next: grader batch {folder}")
    return GraderError.exit_status if files.failed else 0


def _earlier_pull(folder: Path, address: str) -> Pull | None:
    if not (path := folder / LISTING).exists():
        if folder.exists() and not all(is_clutter(child.name) for child in folder.iterdir()):
            raise UsageError(f"{folder} holds other files. Name a new folder to pull into.")
        return None
    earlier = decode_pull(path.read_bytes(), path)
    if earlier.address != address:
        raise UsageError(f"{folder} holds {earlier.heading}, from {earlier.address}. Name another.")
    return earlier


def _save(pull: Pull, folder: Path) -> None:
    write_atomically(folder / LISTING, msgspec.json.format(msgspec.json.encode(pull)))


class _Files:
    """The attachments on disk. The members of a group share theirs."""

    def __init__(self, client: Client, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._client = client
        self._folder = folder
        self._stored = {path.name.partition("_")[0]: path for path in folder.iterdir()}
        self.fetched = 0
        # By attachment, why it is missing.
        self.skipped: dict[int, str] = {}
        self.failed: dict[int, str] = {}

    def fetch(self, submissions: list[Submission]) -> None:
        current = {file.id for submission in submissions for file in submission.attachments}
        attempts = [attempt for submission in submissions for attempt in submission.attempts]
        wanted = []
        for file in {file.id: file for each in attempts for file in each.attachments}.values():
            if (file.size or 0) > limits.FILE_BYTES:
                self.skipped[file.id] = f"it is over {limits.FILE_BYTES // limits.MB} MB"
            elif not self._has(file):
                wanted.append(file)
        self.fetched = len(wanted)
        for file, fault in failures(self._fetch, wanted):
            self.fetched -= 1
            if isinstance(fault, Refused) and fault.status == 404 and file.id not in current:
                self.skipped[file.id] = "Canvas no longer has it"
            else:
                self.failed[file.id] = str(fault)

    def _has(self, file: Attachment) -> bool:
        path = self._stored.get(str(file.id))
        return path is not None and file.size in (None, path.stat().st_size)

    def _fetch(self, file: Attachment) -> None:
        if damaged := self._stored.get(str(file.id)):
            damaged.unlink()
        path = self._folder / f"{file.id}_{safe_name(file.display_name)}"
        write_atomically(path, self._client.download(file))


def _latest(together: list[Submission]) -> list[Version]:
    """The work of a group, for a member who joined after it was handed in."""
    timed = {member.submitted_at: member for member in together if member.submitted_at}
    return timed[max(timed)].attempts if timed else []


def _student(
    live: Class, own: Submission, attempts: list[Version], files: _Files, known: Student | None
) -> Student:
    user, group = own.user or User(own.user_id), live.groups.get(own.user_id)
    return Student(
        user=user.id,
        # As in Canvas's download. It outlasts a change of name, since overrides go by it.
        student=known.student if known else safe_name(f"{squash(user.sortable_name)}_{user.id}"),
        name=user.sortable_name,
        sis_id=user.sis_user_id or "",
        login=user.login_id or "",
        mark=own.mark,
        group=group.name if group else "",
        timing=live.timing(own),
        attempts=[
            Attempt(
                attempt.submitted_at,
                attempt.submission_type or "",
                [_file(file, files) for file in attempt.attachments],
            )
            for attempt in attempts
            if attempt.submitted_at
        ],
    )


def _file(file: Attachment, files: _Files) -> File:
    name = re.split(r"[/\\]", file.display_name)[-1] or str(file.id)
    return File(file.id, name, files.skipped.get(file.id, ""))


def _print(students: list[Student], known: dict[int, Student], files: _Files) -> None:
    handed_in = [student for student in students if student.attempts]
    for student in handed_in:
        for file in (file for attempt in student.attempts for file in attempt.files):
            if cause := files.failed.get(file.id):
                say(f"  - {student.student}: {file.name!r} was not fetched. {cause}")
    if others := [student.student for student in handed_in if not student.attempts[-1].files]:
        say(f"Handed in text, a link or other work that is no file: {some(others)}.")
    changed = sum(
        student.user not in known or known[student.user].attempts != student.attempts
        for student in handed_in
    )
    say(
        f"{count(len(students), 'student')}: {len(handed_in)} handed in, {changed} with new work. "
        f"Fetched {count(files.fetched, 'file')}."
    )
    if files.failed:
        say("Students with a missing file get no grade. The same command tries those files again.")
