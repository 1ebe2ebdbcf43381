"""One file as statements, and which of them defines each name."""

import ast
import re
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from msgspec import Struct

from grader.results import Note
from grader.submission.cells import Cell
from grader.submission.parse import ParseLimit, Split, split
from grader.submission.statement import (
    Broken,
    Definition,
    Function,
    Import,
    Parsed,
    Statement,
    is_harmless,
)

_UNDERSCORE = re.compile(r"\b_\b")
_BIND_BY_TEXT = {"exec", "globals", "vars", "locals", "setattr", "get_ipython"}


class Layout(Struct, frozen=True):
    """The cells of a notebook exercise, in a file that answers it."""

    # For each named cell, how many statements have run when it ends.
    ends: dict[str, int]
    # The numbers of the reference's cells that may raise.
    may_fail: Collection[int | None] = ()


class Source(Struct, eq=False, dict=True):
    file: str
    cells: list[Cell] = []
    statements: list[Statement] = []
    magics: list[Note] = []
    layout: Layout | None = None
    _definitions: dict[str, Statement | None] = {}

    @classmethod
    def parse(cls, file: str, cells: list[Cell], parse_limit: ParseLimit) -> "Source":
        source = cls(file, cells)
        for cell in cells:
            found = split(cell, parse_limit)
            reading = rf"\b{found.captured_as}\.(stdout|stderr|outputs)"
            is_read = found.captured_as and any(re.search(reading, other.text) for other in cells)
            source.statements += _capturing(cell, found) if is_read else found.statements
            source.magics += found.magics
        if any("_" in part.uses - part.binds for part in source.parsed if _may_read_output(part)):
            return cls(file, cells, _keeping_outputs(source.statements), source.magics)
        return source

    @classmethod
    def of_text(cls, file: str, text: str) -> "Source":
        return cls.parse(file, [Cell(file, None, text)], ParseLimit())

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file)

    @cached_property
    def bindings(self) -> dict[str, list[Statement]]:
        """The statements that bind each name, in order. Stubs give way to real definitions."""
        found: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                found.setdefault(name, []).append(statement)
        return {
            name: [statement for statement in statements if not statement.is_stub] or statements
            for name, statements in found.items()
        }

    @cached_property
    def parsed(self) -> list[Parsed]:
        return [statement for statement in self.statements if isinstance(statement, Parsed)]

    def holds(self, statement: Statement) -> bool:
        """Whether it has the same statement, whatever the layout and the comments."""
        return isinstance(statement, Parsed) and ast.dump(statement.node) in self._trees

    @cached_property
    def _trees(self) -> frozenset[str]:
        return frozenset(ast.dump(part.node) for part in self.parsed)

    @cached_property
    def mutable(self) -> set[str]:
        """The variables that may hold something other than a constant."""
        data = (part for part in self.parsed if not isinstance(part.node, Definition | Import))
        return {name for part in data if not is_harmless(part.node) for name in part.binds}

    def replaced_stubs(self, names: Collection[str]) -> list[Parsed]:
        """The stubs of those names for which the file also has a real definition.

        A notebook exercise may ask for one name twice, so there a stub is a missing answer.
        """
        return [
            statement
            for statement in ([] if self.layout else self.parsed)
            for name in statement.binds.intersection(names)
            if statement.is_stub and statement not in self.bindings[name]
        ]

    def accidents(self) -> list[Parsed]:
        """What destroys a function while trying it out, like `area = area(3)`."""
        functions: set[str] = set()
        found = []
        for statement in self.parsed:
            if isinstance(statement.node, Function):
                functions.add(statement.node.name)
            elif _destroys(statement, statement.binds & functions):
                found.append(statement)
        return found

    def may_bind_unseen(self, name: str) -> bool:
        """Whether only running the file can tell what the name is: `import *`, `exec`, `global`."""
        walrus = re.compile(rf"\b{re.escape(name)}\s*:=")
        for statement in reversed(self.parsed):
            if name in statement.declared_global or statement.uses & _BIND_BY_TEXT:
                return True
            if "*" in statement.binds or (
                name in statement.uses and walrus.search(statement.cell.text)
            ):
                return True
            if name in statement.binds:
                # A function from further up can still be called after this statement.
                return any(name in earlier.declared_global for earlier in self.parsed)
        return False

    def definition(self, name: str) -> Statement | None:
        """The name's last definition that compiles or, if none does, its last one."""
        if name not in self._definitions:
            self._definitions[name] = self._find_definition(name)
        return self._definitions[name]

    def broken_method(self, name: str) -> Broken | None:
        """The first method of this class that has a syntax error."""
        if not isinstance(owner := self.definition(name), Parsed):
            return None
        lines = range(owner.node.lineno + 1, (owner.node.end_lineno or 0) + 1)
        broken = (
            part for part in self.statements if isinstance(part, Broken) and part.cell is owner.cell
        )
        return next((statement for statement in broken if statement.line in lines), None)

    def _find_definition(self, name: str) -> Statement | None:
        statements = [
            part.compiled
            if isinstance(part, Parsed) and isinstance(part.compiled, Broken)
            else part
            for part in self.bindings.get(name, [])
        ]
        return max(
            reversed(statements),
            key=lambda part: (isinstance(part, Parsed), part.is_definition),
            default=None,
        )


def _capturing(cell: Cell, found: Split) -> list[Statement]:
    """A `%%capture` cell as one `with` statement, which binds what the cell has printed."""
    capture = "__import__('IPython.utils.capture').utils.capture.capture_output(display=False)"
    try:
        [node] = ast.parse(f"with {capture} as {found.captured_as}: pass").body
    except SyntaxError:  # the name is a keyword
        return found.statements
    assert isinstance(node, ast.With)
    parsed = [part for part in found.statements if isinstance(part, Parsed)]
    node.body += [part.node for part in parsed if not part.stands_in]
    node.end_lineno = len(cell.lines)
    return [Parsed(cell, node), *(part for part in found.statements if isinstance(part, Broken))]


def _may_read_output(statement: Parsed) -> bool:
    return statement.cell.number is not None and bool(_UNDERSCORE.search(statement.cell.text))


def _keeping_outputs(statements: list[Statement]) -> list[Statement]:
    """As in IPython, the value of each cell's last expression goes into `_`."""
    kept = list(statements)
    for index in {statement.cell: index for index, statement in enumerate(kept)}.values():
        if isinstance(last := kept[index], Parsed) and isinstance(last.node, ast.Expr):
            node = ast.parse("if (_output := 0) is not None: _ = _output").body[0]
            for part in list(ast.walk(node)):
                ast.copy_location(part, last.node)
                if isinstance(part, ast.NamedExpr):
                    part.value = last.node.value
            kept[index] = Parsed(last.cell, node)
    return kept


def _destroys(statement: Parsed, functions: frozenset[str]) -> bool:
    match statement.node:
        case ast.For(target) if functions:
            return any(getattr(node, "id", None) in functions for node in ast.walk(target))
        case ast.Assign([ast.Name()], value) if functions and not isinstance(value, ast.Lambda):
            calls = (node.func for node in ast.walk(value) if isinstance(node, ast.Call))
            return any(getattr(function, "id", None) in functions for function in calls)
    return False
