"""The files that a student gets."""

from itertools import count
from pathlib import Path

from grader.errors import UsageError
from grader.files import page_bytes, write_atomically
from grader.report.json import result_json
from grader.results import Result
from grader.submission.cells import is_notebook
from grader.submission.files import Submission
from grader.submission.finder import is_named_for


def _student_files(result: Result) -> dict[str, bytes]:
    """The report and the result, by name. Write result.json last: it marks both as complete."""
    from grader.report.html import render_report  # Jinja is slow to import

    return {"report.html": page_bytes(render_report(result)), "result.json": result_json(result)}


def write_student_files(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in _student_files(result).items():
        write_atomically(folder / name, data)


def feedback_files(submission: Submission, result: Result, *, annotate: bool) -> dict[str, bytes]:
    """The student's files and any annotated notebooks, by name, in the order to write them."""
    return (_annotated(submission, result) if annotate else {}) | _student_files(result)


def _annotated(submission: Submission, result: Result) -> dict[str, bytes]:
    """A page per graded notebook, named for its exercise, since file names are untrusted."""
    from grader.report.notebook.annotate import annotate, exercises_in

    held = {file: exercises_in(file, result) for file in submission.files if is_notebook(file)}
    graded = {exercise.file for exercise in result.exercises}
    pages: dict[str, bytes] = {}
    # An exercise's main notebook gets its name before one that only supplied a function.
    for file in sorted(held, key=lambda file: file not in graded):
        if held[file] or file in graded:
            ids = [exercise.id for exercise in held[file]] or ["notebook"]
            stem = min(ids, key=lambda name: not is_named_for(file, name))
            stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            names = (f"{numbered}.annotated.html" for numbered in stems)
            name = next(name for name in names if name not in pages)
            try:
                pages[name] = page_bytes(annotate(submission.files[file], file, result))
            except UsageError as fault:
                # The report already tells of a damaged notebook. A missing extra concerns everyone.
                if isinstance(fault.__cause__, ImportError):
                    raise
    return pages
