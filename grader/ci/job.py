"""Grades one checkout inside a CI job. Everything it writes is safe for the student to read."""

import os
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from grader.ci import classroom50
from grader.course.course import (
    CONFIG_NAME,
    PUBLIC_FOLDER,
    Course,
    find_course,
    load_course,
    open_course,
)
from grader.course.own_data import gather_own
from grader.errors import GraderError, UsageError
from grader.files import write_atomically
from grader.judge.judge import Judge
from grader.report import github_actions, wording
from grader.report.ci_status import state_of
from grader.report.files import write_student_files
from grader.report.github_actions import annotations
from grader.report.junit import render_junit
from grader.report.markdown import render_markdown
from grader.report.terminal.result import print_result
from grader.results import Result
from grader.submission.files import Submission
from grader.text import printable, say

_ADVICE = "This ran in a repository that its students can edit, so it is advice and not a grade."
_EXIT_STATUS = {"success": 0, "failure": 1, "error": GraderError.exit_status}


def grade_checkout(
    path: Path,
    out: Path,
    *,
    named_course: Path | None,
    assignment: str | None,
    ids: Sequence[str] | None,
    require_all: bool,
) -> int:
    """Returns the exit status."""
    with github_actions.commands_stopped():
        checkout = _checkout_at(path)
        course = open_course(named_course) if named_course else _nearby_course(checkout)
        submission = _read_work(checkout, course)
        hidden = course.is_full and named_course is not None
        exercises = course.select(assignment, ids)
        sandbox = True if course.is_full else None
        with Judge(course, exercises, hidden=hidden, sandbox=sandbox, private=[out]) as judge:
            result = judge.grade(submission).result
        print_result(result, Console(width=100))
    _publish(result, submission, checkout, out, require_all)
    state = state_of(result, require_all=require_all)
    # Classroom 50 takes any other status for a broken autograder.
    return 0 if state == "failure" and classroom50.is_running() else _EXIT_STATUS[state]


def _checkout_at(path: Path) -> Path:
    if os.path.lexists(path / PUBLIC_FOLDER):
        return path.resolve()
    if (folder := path.absolute()).name == PUBLIC_FOLDER and folder.is_dir():
        return folder.parent.resolve()
    raise UsageError(
        f"There is no {PUBLIC_FOLDER}/ folder in {path.absolute()}. Name the top of the checkout."
    )


def _nearby_course(checkout: Path) -> Course:
    """The nearest one from the working folder up, or else the checkout's own."""
    try:
        folder = find_course(None, public=True)
    except UsageError:
        folder = find_course(checkout / PUBLIC_FOLDER)
    course = load_course(folder)
    if course.is_full and course.folder.is_relative_to(checkout):
        raise UsageError(
            f"{course.folder} is a full course inside the checkout, so it is not trusted. "
            f"Restore {PUBLIC_FOLDER}/{CONFIG_NAME} from the handout, or name your own course "
            "with --course DIR."
        )
    return course


def _read_work(checkout: Path, course: Course) -> Submission:
    """File names start at the top of the checkout. If exercises/ is a link, it is not followed."""
    work = checkout / PUBLIC_FOLDER
    if course.is_full and course.folder.is_relative_to(work):
        raise UsageError(f"The course lies inside {work}, so it would be graded. Move it out.")
    student = printable(checkout.name)
    return gather_own(student, lambda reader: reader.add_path(str(work), PUBLIC_FOLDER), course)


def _publish(
    result: Result, submission: Submission, checkout: Path, out: Path, require_all: bool
) -> None:
    remarks = [wording.PRACTICE if result.public_only else _ADVICE]
    summary = render_markdown(result, remarks=remarks, most_bytes=github_actions.summary_room())
    write_student_files(result, out)
    write_atomically(out / "junit.xml", render_junit(result, require_all=require_all))
    write_atomically(out / "summary.md", summary)
    if classroom50.is_running():
        classroom50.write_files(result, remarks, checkout)
    if github_actions.is_running():
        github_actions.add_summary(summary)
        github_actions.set_outputs(
            result, passed=state_of(result, require_all=require_all) == "success"
        )
        for line in annotations(result, submission.files, require_all=require_all):
            say(line)
