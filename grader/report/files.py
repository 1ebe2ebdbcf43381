"""The files that a student gets."""

from pathlib import Path

from grader.errors import UsageError
from grader.files import page_bytes, write_atomically
from grader.report.json import result_json
from grader.results import Result
from grader.submission.cells import is_notebook
from grader.submission.files import Submission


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
    """A page per graded notebook, named for its first exercise, since file names are untrusted."""
    from grader.report.notebook.annotate import annotate

    names = {exercise.file: exercise.id for exercise in reversed(result.exercises)}
    pages = {}
    for file, data in submission.files.items():
        if file in names and is_notebook(file):
            try:
                pages[f"{names[file]}.annotated.html"] = page_bytes(annotate(data, file, result))
            except UsageError as fault:
                # The report already tells of a damaged notebook. A missing extra concerns everyone.
                if isinstance(fault.__cause__, ImportError):
                    raise
    return pages
