"""A problem that `build`, `verify` or `release` finds in a course."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from grader.text import say, short_path


@dataclass(frozen=True)
class Place:
    file: Path
    line: int = 1
    cell: int | None = None

    def __str__(self) -> str:
        if self.cell:
            return f"{short_path(self.file)}, cell {self.cell}, line {self.line}"
        return f"{short_path(self.file)}:{self.line}"


@dataclass(frozen=True)
class Problem:
    """`place` is None where the text is an error message, which names its own place and fix."""

    place: Place | None
    text: str
    fix: str = ""
    evidence: str = ""

    def __str__(self) -> str:
        below = [self.evidence.strip(), self.fix and f"Fix: {self.fix}"]
        headline = f"{self.place}: {self.text}" if self.place else self.text
        return "\n".join([headline, *(indent(part, "    ") for part in below if part)])


def print_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        say(f"{problem}\n")
