"""What a generated notebook's set-up and check cells do."""

import importlib
import random
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from grader.course.course import Course, load_course, open_course
from grader.course.exercise import PUBLIC_TESTS
from grader.course.locked_cells import notes_on_locked
from grader.errors import GraderError, UsageError
from grader.judge.judge import Judge
from grader.report import wording
from grader.report.html import render_fragment
from grader.report.jinja import environment
from grader.results import Note, Result
from grader.sandbox.backends.notebook import NotebookBackend
from grader.student.check import with_error_notes
from grader.student.compatibility import compatibility_notes
from grader.student.kernel_history import LiveNotebook, cells_of_question
from grader.student.unsaved import remember_checked
from grader.submission.files import Submission
from grader.text import printable

# What each exercise's set-up cell unpacked. Python deletes a folder once nothing refers to it.
_unpacked: "dict[str, TemporaryDirectory[str]]" = {}
# The exercises that this kernel has set up or checked, the latest last.
_used: list[str] = []
# The cell that each exercise's latest check looked at.
_checked_cell: dict[str, str] = {}


def adopt(exercise: str, unpacked: "TemporaryDirectory[str]") -> None:
    """Keep what the set-up cell unpacked. Released notebooks call this, so it must not change."""
    _unpacked[exercise] = unpacked
    _used.append(exercise)
    # Loaded now, so that the first check is as quick as the later ones.
    importlib.import_module("grader.judge.scoring")
    environment().get_template("fragment.html")
    print("Ready. Write each answer, run its cell, and then run the check cell below it.")


def check(exercise: str, cell: str = "") -> None:
    ipython = sys.modules.get("IPython")
    if not (shell := ipython and ipython.get_ipython()):
        print(f"Outside a notebook, check your work with `grader check -e {exercise}`.")
        return
    try:
        result = _check_kernel(shell, _course_of(exercise), exercise, cell)
    except (UsageError, GraderError) as fault:
        print(fault, file=sys.stderr)
        return
    _used.append(exercise)
    _checked_cell[exercise] = cell
    shell.display_pub.publish(
        {"text/html": render_fragment(result), "text/plain": _plain_text(result)}
    )


def hint(name: str | None) -> None:
    from grader.student.hint import give_notebook_hint

    ipython = sys.modules.get("IPython")
    if not (shell := ipython and ipython.get_ipython()):
        print("Outside a notebook, ask for a hint with `grader hint`.")
        return
    try:
        if not _used:
            raise UsageError("Run the set-up cell at the top first.")
        course = _course_of(_used[-1])
        [exercise] = course.select(ids=_used[-1:])
        give_notebook_hint(
            course, exercise, name, lambda: _check_for_hint(shell, course, exercise.id)
        )
    except (UsageError, GraderError) as fault:
        print(fault, file=sys.stderr)


def _check_for_hint(shell: Any, course: Course, exercise: str) -> Result:
    """The question that was checked last, which the student is working on, unless it passes."""
    if cell := _checked_cell.get(exercise):
        result = _check_kernel(shell, course, exercise, cell)
        if wording.next_to_fix(result):
            return result
    return _check_kernel(shell, course, exercise)


def _course_of(exercise: str) -> Course:
    """The handout that the notebook lies in, since that may be newer, or else the set-up cell's."""
    with suppress(UsageError):
        course = open_course(None, public=True)
        if not course.is_full and (course.folder / exercise / PUBLIC_TESTS).is_file():
            return course
    if exercise not in _unpacked:
        raise UsageError(f"The tests of `{exercise}` are not here yet. Run the set-up cell first.")
    return load_course(Path(_unpacked[exercise].name).resolve())


def _check_kernel(shell: Any, course: Course, exercise_id: str, cell: str = "") -> Result:
    from IPython.utils.capture import capture_output

    [exercise] = course.select(ids=[exercise_id])
    inputs, namespace = _inputs(shell), shell.user_ns
    notebook = LiveNotebook(f"{exercise.id}.ipynb", inputs, namespace, exercise.outline.members)
    backend = NotebookBackend(namespace, course.config.limits, notebook.locate)
    with (
        capture_output(),
        _settings_kept(),
        Judge(course, [exercise], hidden=False, backend=backend) as judge,
    ):
        # The kernel may have gone past the cells that the other tests look at.
        runner = judge.runner(exercise)
        runner.tests = [test for test in runner.tests if test.after == cell] or runner.tests
        if exercise.notebook:
            questions = {name: cells_of_question(inputs, name) for name in exercise.notebook.named}
            everything = sorted({*cells_of_question(inputs, "")}.union(*questions.values()))
            runner.checker.cells_of_questions = {
                test.after: questions.get(test.after, everything) for test in runner.tests
            }
        files = {notebook.file: notebook.as_bytes(runner.checker)}
        result = with_error_notes(judge.grade(Submission("", files)), course)
    remember_checked(course, exercise, notebook.work())
    [outcome] = result.exercises
    # The judge's notes are on code that it skipped, and here all code has run.
    outcome.file, outcome.notes = None, notebook.notes
    for note in notes_on_locked(exercise, notebook.in_locked_cells()):
        outcome.notes.append(Note(note.text, *notebook.shown([note.place] if note.place else [])))
    for finding in outcome.findings:
        finding.places = notebook.shown(finding.places)
        definitions = notebook.shown([finding.definition] if finding.definition else [])
        finding.definition = next(iter(definitions), None)
    for note in compatibility_notes(course, [exercise], files, Path.cwd()):
        places = notebook.shown([note.place] if note.place else [])
        result.notes.append(Note(note.text, *places))
    return result


def _inputs(shell: Any) -> list[str]:
    """Each cell that has run, at its number. `%reset` forgets the cells, but the numbers go on."""
    texts: list[str] = shell.history_manager.input_hist_raw
    numbers = (int(name[2:]) for name in shell.user_ns if re.fullmatch(r"_i\d+", name))
    return [""] * (max(numbers, default=0) + 1 - len(texts)) + texts


@contextmanager
def _settings_kept() -> Iterator[None]:
    """Restore the random state, warning filters and numpy's settings, which a check may change."""
    states = random.getstate(), np.random.get_state()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            np.errstate(**np.geterr()),
            np.printoptions(),
        ):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _plain_text(result: Result) -> str:
    """The result in brief, for a console or a viewer that shows no HTML."""
    [exercise] = result.exercises
    lines = [f"{exercise.title}: {wording.progress(exercise)}"]
    for finding in exercise.findings:
        place = f" ({main})" if (main := wording.main_place(finding)) else ""
        named = f"{subject}: " if (subject := wording.subject(finding)) else ""
        lines.append(f"{named}{finding.headline}{place}")
    return printable("\n".join([*lines, *(note.text for note in (*exercise.notes, *result.notes))]))
