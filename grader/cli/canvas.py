"""`grader canvas pull` and `push`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from grader.cli.options import DEFAULT_OUT
from grader.errors import UsageError

AddressArgument = Annotated[
    str, Argument(metavar="URL", help="The address of the assignment's page in Canvas.")
]

app = Typer(help="Fetch submissions from Canvas, and post grades there.", no_args_is_help=True)


def _require_client() -> None:
    if not find_spec("canvasapi"):
        raise UsageError("`grader canvas` needs a client: pip install 'rectify-grader[canvas]'")


@app.command()
def pull(
    address: AddressArgument,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to keep the submissions.")] = Path(
        "submissions"
    ),
) -> None:
    """Fetch an assignment's submissions for `grader batch`. Reads CANVAS_TOKEN."""
    _require_client()
    from grader.canvas.pull import pull_class

    raise Exit(pull_class(address, folder))


@app.command()
def push(
    address: AddressArgument,
    results: Annotated[
        Path, Argument(metavar="DIR", help="The output folder of `grader batch`.")
    ] = DEFAULT_OUT,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would change, and post nothing.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Post without asking.")] = False,
    replace_changed: Annotated[
        bool, Option("--replace-changed", help="Also replace grades that were set in Canvas.")
    ] = False,
) -> None:
    """Post each final grade with the student's report. Asks first. Reads CANVAS_TOKEN."""
    _require_client()
    from grader.canvas.push import push_grades

    raise Exit(
        push_grades(address, results, dry_run=dry_run, ask=not yes, replace_changed=replace_changed)
    )
