"""The commands for students."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from grader.cli.options import AssignmentOption, CourseOption, ExerciseOption


def check(
    path: Annotated[Path | None, Argument(help="Your work. By default, exercises/.")] = None,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
) -> None:
    """Run the public tests on your own work."""
    from rich.console import Console

    from grader.course.model import open_course
    from grader.judge.judge import Judge
    from grader.report.terminal import print_result
    from grader.submission.files import read_named

    opened = open_course(course, public=True)
    with Judge(opened, opened.select(assignment, exercise), hidden=False, sandbox=None) as judge:
        result = judge.grade(read_named(path or opened.folder)).result
    print_result(result, Console())
    raise Exit(3 if result.score is None else 0 if result.passed else 1)


COMMANDS = [check]
