"""A student's pages, and what is kept of their work to render them again with new marks."""

from msgspec import Struct

from grader.batch.jobs import Output
from grader.files import page_bytes
from grader.report.files import feedback_files
from grader.report.handed_in import HandedIn
from grader.report.html import render_staff
from grader.report.json import compact_json
from grader.results import Graded
from grader.submission.files import Submission


class Work(Struct):
    """The code files of a submission, and how the staff view lists all of its files."""

    files: dict[str, bytes]
    handed_in: HandedIn


def render_pages(graded: Graded, work: Work, *, annotate: bool) -> Output:
    result = graded.result
    files = feedback_files(Submission(result.student, work.files), result, annotate=annotate)
    page = render_staff(graded, work.handed_in, student_files=files, in_batch=True)
    kept = compact_json(work) if result.final and result.final.hand_graded else b""
    return Output(result.student, compact_json(graded), files, page_bytes(page), kept)
