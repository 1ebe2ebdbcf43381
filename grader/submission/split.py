"""Split a cell into top-level statements, so that a syntax error costs only the one that has it.

Python's own parser decides everything. A line counts as an IPython magic only once the parser
has rejected it, so strings and continued lines are never mistaken for one, and every line
keeps its number.
"""

import ast
import re
import warnings
from bisect import bisect_right
from dataclasses import dataclass, field

from grader import limits
from grader.results import Note
from grader.submission.archive import Unreadable
from grader.submission.cells import CONFLICT_MARKER, Cell
from grader.submission.statement import Broken, Parsed, Statement

_STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)|(\w+)\s*(?:=(?!=)|\(.*\):\s*$)")
_BLOCK_START = re.compile(r"@|(def|class|async|if|for|while|with|try|print|import|from)\b")
_MAGIC = re.compile(r"(\s*)(?:%time\s+(\S.*)|(?:[\w, ]+=\s*)?(?:!|%+[A-Za-z]).*|\?.*|[\w.]+\?+\s*)")
_CELL_MAGIC = re.compile(r"(?:\s*#.*\n)*\s*%%(\w+)")
_MAGICS_OVER_PYTHON = {
    "time",
    "timeit",
    "capture",
    "prun",
    "writefile",
    "file",
    "python",
    "python3",
}


class Allowance:
    """How much more parsing one submission may cause."""

    def __init__(self) -> None:
        self._left = limits.PARSED_CHARACTERS

    def spend(self, cell: Cell, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Unreadable(f"{cell.file}: too much code, or too many syntax errors, to read.")


@dataclass
class Split:
    statements: list[Statement] = field(default_factory=list)
    magics: list[Note] = field(default_factory=list)


def split(cell: Cell, allowance: Allowance) -> Split:
    if (magic := _CELL_MAGIC.match(cell.text)) and magic[1] not in _MAGICS_OVER_PYTHON:
        return Split(magics=[Note(f"%%{magic[1]}", cell.place(1))])
    with warnings.catch_warnings(action="ignore"):
        return _Splitter(cell, allowance).run()


class _Splitter:
    def __init__(self, cell: Cell, allowance: Allowance) -> None:
        self._cell = cell
        self._allowance = allowance
        self._lines = _dedent_opening(list(cell.lines))
        self._found = Split()

    def run(self) -> Split:
        end = len(self._lines)
        if self._take(0, end) is None:
            return self._found
        starts = [
            0,
            *(n for n, line in enumerate(self._lines) if _STATEMENT_START.match(line)),
            end,
        ]
        start = 0
        while start < end:
            # Take the longest run of statements that parses, then give up the one after it.
            stop = end
            while stop > start and (error := self._take(start, stop)):
                stop = starts[bisect_right(starts, min((error.lineno or stop) - 1, stop - 1)) - 1]
            if stop == end:
                break
            start = starts[bisect_right(starts, stop)]
            if error := self._take(stop, start):
                self._give_up(stop, start, error)
        return self._found

    def _take(self, start: int, stop: int) -> SyntaxError | None:
        """Keep these lines if they parse; otherwise say why, counting lines from the cell's top."""
        while True:
            text = "\n" * start + "\n".join(self._lines[start:stop])
            self._allowance.spend(self._cell, len(text))
            try:
                nodes = ast.parse(text).body
            except SyntaxError as error:
                error.lineno = min(max(error.lineno or stop, start + 1), stop)
                if not self._blank_magic(error.lineno - 1):
                    return error
            except (RecursionError, MemoryError):
                return SyntaxError("this code nests too deeply", ("", stop, 0, ""))
            else:
                for node in nodes:
                    self._keep(node)
                return None

    def _keep(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Return):
            error = SyntaxError("'return' outside function", ("", node.lineno, 0, ""))
            self._give_up(node.lineno - 1, node.lineno, error, continues_definition=True)
        else:
            self._found.statements += Parsed.each(self._cell, node)

    def _blank_magic(self, index: int) -> bool:
        magic = _MAGIC.fullmatch(self._lines[index])
        if not magic:
            return False
        indent, timed = magic.groups()
        if not timed:
            self._found.magics.append(Note(magic[0].split()[0][:30], self._cell.place(index + 1)))
        following, line = index + 1, self._lines[index]
        while not timed and line.rstrip().endswith("\\") and following < len(self._lines):
            line, self._lines[following] = self._lines[following], ""
            following += 1
        self._lines[index] = indent + (timed or "pass")
        return True

    def _give_up(
        self, start: int, stop: int, error: SyntaxError, continues_definition: bool = False
    ) -> None:
        first, *rest = self._lines[start:stop]
        message = error.msg
        if CONFLICT_MARKER.search("\n".join(self._lines[start : stop + 1])):
            message = "merge-conflict markers (<<<<<<<) are still in the file"
        names = frozenset[str]()
        if definition := _DEFINITION.match(first):
            names = frozenset({definition[1] or definition[2]})
        # An unindented line in the middle of a function must not pass for the function's end.
        indented = any(line[:1].isspace() and line.strip() for line in rest)
        continues_definition |= indented and not definition and not _BLOCK_START.match(first)
        statements = self._found.statements
        if continues_definition and statements and statements[-1].is_definition:
            if isinstance(statements[-1], Broken):
                return
            names = statements.pop().binds
        statements.append(Broken(self._cell, error.lineno or start + 1, names, message))


def _dedent_opening(lines: list[str]) -> list[str]:
    """Forgive an indented first line, as IPython does."""
    indent = ""
    for index, line in enumerate(lines):
        code = line.lstrip()
        if not code or code.startswith(("#", "%%")):
            continue
        if code == line:
            break
        indent = indent or line[: -len(code)]
        lines[index] = line.removeprefix(indent)
    return lines
