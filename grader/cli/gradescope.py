"""The commands that write an autograder for a hosted platform."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from grader.cli.options import AssignmentOption, CourseOption
from grader.cli.strict_command import StrictCommand

export = Typer(help="Write an autograder for a hosted platform.", no_args_is_help=True)


@export.command(cls=StrictCommand)
def gradescope(
    path: Annotated[Path, Argument(metavar="ZIP", help="The file to write, and then to upload.")],
    assignment: AssignmentOption = None,
    course: CourseOption = None,
) -> None:
    """Write an assignment's autograder for Gradescope."""
    from grader.course.course import open_course
    from grader.gradescope.export import export_autograder

    export_autograder(open_course(course), assignment, path)
