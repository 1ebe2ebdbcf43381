"""Grade one submission outside a batch."""

from pathlib import Path

from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.errors import GraderError
from grader.judge.judge import Judge
from grader.report.escapes import printable
from grader.submission.files import read_named


def grade_one(
    course: Course,
    exercises: list[Exercise],
    path: Path,
    out: Path,
    *,
    sandbox: bool,
    annotate: bool,
) -> None:
    submission = read_named(path)
    with Judge(course, exercises, sandbox=sandbox, private=[path, out]) as judge:
        graded = judge.grade(submission)

    from grader.classroom.desk import _annotated
    from grader.report import wording
    from grader.report.files import page_bytes, student_files, write_atomically
    from grader.report.html import render_staff

    result = graded.result
    files = {"staff/report.html": page_bytes(render_staff(graded))}
    files |= (_annotated(submission, result) if annotate else {}) | student_files(result)
    (out / "staff").mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        write_atomically(out / name, data)
    summary = f"{result.student}: {wording.score(result.score, result.max_score)}"
    print(
        printable(
            "\n".join(filter(None, [summary, result.problem, f"Report: {out / 'report.html'}"]))
        )
    )
    for failure in graded.staff.failures:
        if failure.outcome == "grader_error":
            raise GraderError(f"{failure.exercise}, “{failure.test}”: {failure.detail}")
