"""The commands for a course's authors."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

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
    from grader.course.course import open_course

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
    """Check that the tests are sound, and that exercises/ is current and holds no secret."""
    from grader.authoring.verify.run import verify
    from grader.course.course import open_course

    opened = open_course(course)
    if not verify(opened, opened.select(assignment, exercise), mutants=mutants):
        raise Exit(1)


def release(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to hand out.")],
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write what students get: exercises, a README and the grader, and nothing secret."""
    from grader.authoring.release import release
    from grader.course.course import open_course

    opened = open_course(course)
    release(opened, opened.select(assignment, exercise), folder.resolve(), overwrite=overwrite)


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The new course's folder.")],
) -> None:
    """Start a course, with one worked exercise and a fresh secret seed."""
    from grader.authoring.scaffold import start_course

    start_course(folder.resolve())


def new(
    name: Annotated[str, Argument(metavar="ID", help="The exercise's id, such as word_count.")],
    course: CourseOption = None,
    assignment: Annotated[
        str | None, Option("--assignment", "-a", metavar="NAME", help="Add it to this assignment.")
    ] = None,
    notebook: Annotated[bool, Option("--notebook", help="Write it as a notebook.")] = False,
) -> None:
    """Add an exercise to the course."""
    from grader.authoring.scaffold import start_exercise
    from grader.course.course import find_course

    start_exercise(find_course(course), name, assignment, notebook=notebook)


COMMANDS = [init, new, build, verify, release]
