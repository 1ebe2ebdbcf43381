"""The commands for a course's authors."""

from typing import Annotated

from typer import Option

from grader.cli.options import AssignmentOption, CourseOption, ExerciseOption

OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Replace edited files too, and save a copy of each.")
]


def build(
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Generate exercises/ from solutions/."""
    from grader.authoring.build import build
    from grader.course.model import open_course

    opened = open_course(course)
    build(opened, opened.select(assignment, exercise), overwrite=overwrite)


COMMANDS = [build]
