"""What the authors' commands print."""

import sys
from pathlib import Path

from grader.report.escapes import printable


def say(text: str) -> None:
    print(printable(text, sys.stdout.encoding), flush=True)


def shown(path: Path) -> str:
    """From the working folder, where it lies below that."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
