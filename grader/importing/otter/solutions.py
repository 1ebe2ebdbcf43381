"""Turn Otter's comments on lines of code into solution regions."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple

from grader.importing.model import CellKind, solution_region
from grader.importing.otter.master import MasterCell

_BEGIN = re.compile(r"(\s*)# BEGIN SOLUTION( NO PROMPT)?")
_SOLUTION = re.compile(r"# ?SOLUTION.*")
_REMOVED = re.compile(r"(# SOLUTION NO PROMPT|# SEED)$")
_TARGET = r"[\w.]+(\[.*?\])?"
_ASSIGNMENT = re.compile(rf"\s*{_TARGET}(,\s*[\w.]+)*,?\s*=(?!=)")
_IGNORED = re.compile(
    r"^[ \t]*#\s*(?i:BEGIN\s*IGNORE).*\n(.*\n)*?.*# END IGNORE[ \t]*$\n?|^.*# IGNORE[ \t]*$\n?",
    re.MULTILINE,
)


class Line(NamedTuple):
    """A line as the reference has it and as students get it. Either may lack it."""

    solution: str | None
    stub: str | None


def without_ignored(text: str) -> str:
    return _IGNORED.sub("", text).rstrip("\n")


def with_regions(cell: MasterCell, handed_out: dict[str, object]) -> str:
    """The cell's text. `handed_out` has other values for students, by the variable's name."""
    lines = [_reassigned(line, handed_out) for line in _lines(cell)]
    pieces = []
    for is_shared, group in groupby(lines, lambda line: line.solution == line.stub):
        run = list(group)
        pieces.append(_solution(run) if is_shared else _region(cell.kind, run))
    text = "\n".join(pieces)
    # A comment cannot stand inside a string, or after a backslash.
    is_intact = cell.kind != "code" or _meaning(text) == _meaning(_solution(lines))
    return text if is_intact else _region(cell.kind, lines)


def _lines(cell: MasterCell) -> Iterator[Line]:
    in_solution = in_prompt = False
    for text in without_ignored(cell.text).split("\n"):
        line = text.rstrip()
        if line.endswith(("# BEGIN PROMPT", "# END PROMPT")):
            # Without quotes, the lines between are code in the reference too.
            in_prompt = line.endswith("# BEGIN PROMPT") and ('"""' in line or "'''" in line)
        elif line.endswith("# END SOLUTION"):
            if not in_solution:
                raise cell.fault("has `# END SOLUTION` without `# BEGIN SOLUTION`")
            in_solution = False
        elif in_solution:
            yield Line(None if in_prompt else text, None)
        elif begin := _BEGIN.match(line):
            in_solution = True
            yield Line(None, None if begin[2] else f"{begin[1]}...")
        elif mark := _REMOVED.search(line):
            yield Line(line[: mark.start()].rstrip(), None)
        elif mark := _SOLUTION.search(line):
            yield Line(line[: mark.start()].rstrip(), _stub(line))
        else:
            yield Line(None if in_prompt else text, text)
    if in_solution:
        raise cell.fault("has `# BEGIN SOLUTION` without `# END SOLUTION`")


def _stub(line: str) -> str:
    assignment = _ASSIGNMENT.match(line)
    return f"{assignment[0]} ..." if assignment else f"{_indent(line)}..."


def _reassigned(line: Line, handed_out: dict[str, object]) -> Line:
    found = re.match(r"\s*(\w+)\s*=(?!=)", line.stub or "")
    if found and found[1] in handed_out:
        return Line(line.solution, f"{found[0]} {handed_out[found[1]]!r}")
    return line


def _region(kind: CellKind, lines: list[Line]) -> str:
    solution = [line.solution for line in lines if line.solution is not None]
    stub = [line.stub for line in lines if line.stub is not None]
    written = [line for line in stub if line.strip()] or [line for line in solution if line.strip()]
    indent = min(map(_indent, written), key=len, default="")
    return solution_region(kind, solution, dedent("\n".join(stub)).split("\n"), indent)


def _solution(lines: list[Line]) -> str:
    return "\n".join(line.solution for line in lines if line.solution is not None)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _meaning(code: str) -> str | None:
    try:
        return ast.dump(ast.parse(re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", code)))
    except (SyntaxError, ValueError):
        return None
