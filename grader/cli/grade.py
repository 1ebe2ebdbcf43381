"""`grader grade`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from grader.cli.options import (
    DEFAULT_OUT,
    AnnotateOption,
    AssignmentOption,
    CourseOption,
    ExerciseOption,
    NoSandboxOption,
    OutOption,
)


def grade(
    path: Annotated[Path, Argument(help="A .py file, a notebook, a folder or a zip.")],
    out: OutOption = DEFAULT_OUT,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    annotate: AnnotateOption = False,
    no_sandbox: NoSandboxOption = False,
) -> None:
    """Run all tests on one submission, and write its result and report."""
    from grader.classroom.single import grade_one
    from grader.course.model import open_course

    opened = open_course(course, path)
    exercises = opened.select(assignment, exercise)
    grade_one(opened, exercises, path, out, sandbox=not no_sandbox, annotate=annotate)
