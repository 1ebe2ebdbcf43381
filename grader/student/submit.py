"""Pack the work into a zip, after saying what is missing or unsaved."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from rich.console import Console

from grader.course.exercise import PUBLIC_TESTS
from grader.errors import UsageError
from grader.files import write_atomically
from grader.report import wording
from grader.report.terminal.page import Page
from grader.results import Result
from grader.student.check import open_checker
from grader.student.unsaved import quoted, unsaved
from grader.student.work import PACKED_BY_US, Work, is_packed_by_us
from grader.submission.cells import is_notebook
from grader.submission.files import unpack_submission
from grader.submission.ungraded import BEFORE_NAMES
from grader.text import count, some

_ZIP_NAME = "submission.zip"
# A set-up cell's copy of the checker: half a megabyte in each notebook, and no part of the work.
_CHECKER = re.compile(rb'(\{\\"payload\\":\\n(?:",\s*")?\\")[A-Za-z0-9+/=]+')
_WRONG = ("failed", "error", "timeout")


def pack_work(work: Work, out: Path | None, console: Console) -> None:
    target = _target(work, out)
    submission = work.read()
    if submission.problem:
        raise UsageError(f"Nothing was packed. {submission.problem}")
    packed = _pack(submission.files | submission.data)
    # What is checked is the zip itself, read the way that grading reads it.
    with open_checker(work) as checker:
        result = checker.check(unpack_submission([(target.name, packed)], submission.student))
    page = Page(console)
    remarks = [
        *_shortcomings(result, work),
        *(("Unsaved:", text) for text in unsaved(work, submission.files)),
        *(("Not packed:", text) for text in submission.notes if BEFORE_NAMES not in text),
    ]
    if submission.data:
        remarks.append(("Also packed:", f"{some(list(submission.data))}."))
    for label, text in remarks:
        page.labelled(label, page.prose(text.replace(f"{target.name}/", "")))
    if result.problem or not any(exercise.attempted for exercise in result.exercises):
        reason = result.problem or f"{work.path} has no work on these exercises. Save yours first."
        raise UsageError(f"Nothing was packed. {reason}")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, packed)
    page.gap()
    passed = sum(wording.exercise_status(exercise) == "passed" for exercise in result.exercises)
    exercises = count(len(result.exercises), "exercise")
    page.say(page.text(f"The public tests pass for {passed} of {exercises}."))
    page.verbatim([page.text(f"Packed {target.resolve()}", "bold")])
    page.say(page.text("Nothing has been sent: hand that file in where your course asks for it."))


def _target(work: Work, out: Path | None) -> Path:
    if out is None:
        is_handout = work.path.resolve() == work.course.folder
        out = work.course.folder.parent if is_handout else Path()
    is_folder = out.is_dir() or not (out.suffix or out.exists())
    target = out / _ZIP_NAME if is_folder else out
    if os.path.lexists(target) and not is_packed_by_us(target):
        raise UsageError(f"{target} exists, and is not ours to replace. Name another with --out.")
    if target.suffix.lower() != ".zip":
        raise UsageError(f"The name {target} must end in .zip, or it will not be opened.")
    return target


def _pack(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = PACKED_BY_US
        for name, data in files.items():
            # Whoever unpacks the zip should not find tests that their tools would collect.
            if PurePosixPath(name).name != PUBLIC_TESTS:
                archive.writestr(name, _CHECKER.sub(rb"\1", data) if is_notebook(name) else data)
    return buffer.getvalue()


def _shortcomings(result: Result, work: Work) -> Iterator[tuple[str, str]]:
    begun = [
        exercise
        for exercise in result.exercises
        if wording.exercise_status(exercise) != "not_attempted"
    ]
    counted = {exercise.id for exercise in begun}
    if untouched := [exercise.id for exercise in work.exercises if exercise.id not in counted]:
        yield "Missing:", f"all of {', '.join(untouched)}."
    for exercise in begun:
        where = exercise.file or exercise.id
        failing = {test.function: 1 for test in exercise.tests if test.outcome in _WRONG}
        unwritten = {test.function: 1 for test in exercise.tests if test.outcome == "not_attempted"}
        if missing := [name for name in unwritten if name not in failing]:
            yield "Missing:", f"{quoted(missing)} in {where}."
        if exercise.file is None and exercise.findings:
            yield "Unreadable:", exercise.findings[0].headline
        elif failing:
            yield "Failing:", f"{quoted(failing)} in {where}. `grader check` shows why."
        # A note without a place tells which of several files was chosen.
        yield from (("Note:", note.text) for note in exercise.notes if not note.place)
    for note in result.notes:
        yield "Note:", f"{note.text} ({note.place})" if note.place else note.text
