"""The command that brings a course over from another tool."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def import_course(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE",
            help="An nbgrader course, its source folder or one assignment; or an Otter master.",
        ),
    ],
    folder: Annotated[Path, Argument(metavar="DIR", help="The new course's folder.")],
) -> None:
    """Make a course from an nbgrader course or an Otter master notebook."""
    from grader.importing.run import import_course

    import_course(source.resolve(), folder.resolve())


# A command takes its function's name, and this one is a keyword.
import_course.__name__ = "import"
COMMANDS = [import_course]
