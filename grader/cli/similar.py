"""The command that looks for copied work."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def similar(
    folder: Annotated[Path, Argument(metavar="DIR", help="The output folder of a batch.")],
) -> None:
    """Rank pairs of submissions by the rare code that they share."""
    from grader.similar.table import write_table

    write_table(folder)


COMMANDS = [similar]
