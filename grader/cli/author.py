"""The commands for a course's authors."""

from typing import Annotated

from typer import Exit, Option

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


def verify(
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    mutants: Annotated[
        bool, Option("--mutants", help="Also list changes to the references that no test notices.")
    ] = False,
) -> None:
    """Prove that the tests are sound, and that exercises/ is current and holds no secret."""
    from grader.authoring.verify import verify
    from grader.course.model import open_course

    opened = open_course(course)
    if not verify(opened, opened.select(assignment, exercise), mutants=mutants):
        raise Exit(1)


COMMANDS = [build, verify]
