"""One file as statements, and which of them defines each name."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from grader.results import Note
from grader.submission.cells import Cell
from grader.submission.split import Allowance, split
from grader.submission.statement import Broken, Definition, Import, Parsed, Statement


@dataclass(eq=False)
class Source:
    file: str
    cells: list[Cell] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    magics: list[Note] = field(default_factory=list)
    _definitions: dict[str, Statement | None] = field(default_factory=dict)

    @classmethod
    def parse(cls, file: str, cells: list[Cell], allowance: Allowance) -> "Source":
        source = cls(file, cells)
        for cell in cells:
            found = split(cell, allowance)
            source.statements += found.statements
            source.magics += found.magics
        source.statements = list(_without_accidents(source.statements))
        return source

    @classmethod
    def of_text(cls, file: str, text: str) -> "Source":
        return cls.parse(file, [Cell(file, None, text)], Allowance())

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file)

    @cached_property
    def bindings(self) -> dict[str, list[Statement]]:
        """In order. A stub counts only where nothing else defines its name."""
        found: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                found.setdefault(name, []).append(statement)
        return {
            name: [it for it in statements if not it.is_stub] or statements
            for name, statements in found.items()
        }

    @cached_property
    def parsed(self) -> list[Parsed]:
        return [it for it in self.statements if isinstance(it, Parsed)]

    @cached_property
    def declared(self) -> set[str]:
        """The names that a definition, an import or a plain assignment binds."""
        kinds = Definition | Import | ast.Assign
        return {name for it in self.parsed if isinstance(it.node, kinds) for name in it.binds}

    @cached_property
    def variables(self) -> set[str]:
        """The names of data, as opposed to functions, classes and modules."""
        data = (it for it in self.parsed if not isinstance(it.node, Definition | Import))
        return {name for it in data for name in it.binds}

    def globals_of(self, statement: Parsed) -> frozenset[str]:
        """Exact where that matters: `x.shape` must not pull in a variable called `shape`."""
        return statement.uses if statement.uses.isdisjoint(self.variables) else statement.globals

    def definition(self, name: str) -> Statement | None:
        """What a reader would call the definition: the last that works, else the last."""
        if name not in self._definitions:
            self._definitions[name] = self._find_definition(name)
        return self._definitions[name]

    def broken_method(self, name: str) -> Broken | None:
        """The first that was cut out of the class of this name."""
        if not isinstance(owner := self.definition(name), Parsed):
            return None
        lines = range(owner.node.lineno + 1, (owner.node.end_lineno or 0) + 1)
        broken = (it for it in self.statements if isinstance(it, Broken) and it.cell is owner.cell)
        return next((it for it in broken if it.line in lines), None)

    def _find_definition(self, name: str) -> Statement | None:
        statements = [
            it.compiled if isinstance(it, Parsed) and isinstance(it.compiled, Broken) else it
            for it in self.bindings.get(name, [])
        ]
        return max(
            reversed(statements),
            key=lambda it: (isinstance(it, Parsed), it.is_definition),
            default=None,
        )


def _without_accidents(statements: list[Statement]) -> Iterator[Statement]:
    """Leave out what would destroy a function while trying it out, like `area = area(3)`."""
    functions: set[str] = set()
    for statement in statements:
        if isinstance(statement, Parsed) and isinstance(statement.node, ast.FunctionDef):
            functions.add(statement.node.name)
        elif isinstance(statement, Parsed) and _destroys(statement, statement.binds & functions):
            continue
        yield statement


def _destroys(statement: Parsed, functions: frozenset[str]) -> bool:
    match statement.node:
        case ast.For(target) if functions:
            return any(getattr(it, "id", None) in functions for it in ast.walk(target))
        case ast.Assign([ast.Name()], value) if functions and not isinstance(value, ast.Lambda):
            calls = (it.func for it in ast.walk(value) if isinstance(it, ast.Call))
            return any(getattr(it, "id", None) in functions for it in calls)
    return False
