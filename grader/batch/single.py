"""Grade one submission outside a batch."""

from pathlib import Path

from grader.course.course import Course
from grader.course.environment import departures
from grader.course.exercise import Exercise
from grader.course.own_data import read_own
from grader.errors import GraderError
from grader.files import write_atomically
from grader.judge.judge import Judge
from grader.report.files import feedback_files
from grader.report.handed_in import FileLister
from grader.report.wording import score
from grader.text import say


def grade_one(
    course: Course,
    exercises: list[Exercise],
    path: Path,
    out: Path,
    *,
    sandbox: bool,
    annotate: bool,
) -> None:
    submission = read_own(path, course)
    with Judge(course, exercises, sandbox=sandbox, private=[path, out]) as judge:
        graded = judge.grade(submission)

    # Only now, so that the sandbox's start is not kept waiting for Jinja.
    from grader.report.html import render_staff

    result = graded.result
    (out / "staff").mkdir(parents=True, exist_ok=True)
    files = feedback_files(submission, result, annotate=annotate)
    handed_in = FileLister(course).handed_in(submission, graded)
    page = render_staff(graded, handed_in, student_files=files)
    write_atomically(out / "staff" / "report.html", page)
    for name, data in files.items():
        write_atomically(out / name, data)
    total = f"{result.student}: {score(result.score, result.max_score)}"
    causes = [text for texts in graded.staff.attention.values() for text in texts]
    notes = [note.text for note in result.notes]
    attention = dict.fromkeys([*departures(course, exercises), *notes, *causes])
    for line in filter(None, [total, result.problem, *attention, f"Report: {out / 'report.html'}"]):
        say(line)
    for failure in graded.staff.failures:
        if failure.outcome == "grader_error":
            raise GraderError(f"{failure.exercise}, “{failure.test}”: {failure.detail}")
