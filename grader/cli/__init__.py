"""The `grader` command. These modules parse arguments, and import the rest only when run."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

import typer

from grader.cli import author, canvas, ci, gradescope, importing, instructor, similar, student
from grader.cli.strict_command import StrictCommand
from grader.errors import GraderError, UsageError
from grader.text import printable

app = typer.Typer(
    help="Check, grade and author Python exercises.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, Sequence[Any]] = {
    "Students": student.COMMANDS,
    "Instructors": [*instructor.COMMANDS, *similar.COMMANDS],
    "Authors": [*author.COMMANDS, *importing.COMMANDS],
    "Continuous integration": ci.COMMANDS,
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(cls=StrictCommand, rich_help_panel=panel)(command)
app.add_typer(canvas.app, name="canvas", rich_help_panel="Instructors")
app.add_typer(gradescope.export, name="export", rich_help_panel="Instructors")


def main() -> None:
    # The judge's own arrays are tiny, and a pool of threads takes time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(10_000)  # importing makes many objects, and no garbage
    try:
        app(prog_name="grader")
    except (UsageError, GraderError) as fault:
        _exit(str(fault), fault.exit_status)
    except OSError as fault:
        place = f"{fault.filename}: " if fault.filename else ""
        _exit(f"{place}{fault.strerror or fault}.", UsageError.exit_status)
    except Exception:
        _exit(f"The grader itself failed.\n{traceback.format_exc()}", GraderError.exit_status)


def _exit(message: str, status: int) -> None:
    print(printable(f"grader: {message}", sys.stderr.encoding), file=sys.stderr)
    sys.exit(status)
